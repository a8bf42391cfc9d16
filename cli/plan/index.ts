import type { HostConnection } from "../../core/connection";
import { UserError } from "../../core/errors";
import { maintenanceRefusal } from "../../core/maintenance";
import { forecast } from "../../provider/erasing/forecast";
import { needsNoHost } from "../../provider/plugin/maintenance";
import { resourceType } from "../../provider/registry";
import type { Stack } from "../../stack/model";
import { readStack } from "../../stack/read";
import { declaredBy } from "../../stack/resolve/declarations";
import { connectionOf } from "../../stack/resolve/hosts";
import { sourceFromFile } from "../../stack/source-file";
import { storedConnections } from "../deployed/machines";
import { previewOf, type Run } from "../engine/api-down";
import { stackFileInventory } from "../engine/inventory";
import { despiteStaleLocks } from "../engine/recovery";
import { nameOf, type StackState } from "../engine/state";
import { Hosts } from "../hosts";
import { withSecrets } from "../secrets";
import { say } from "../terminal";
import { selectingArguments, type StateStep, stepsOf } from "./steps";
import { type HostForecast, planText } from "./text";

type PlannedRun = Omit<Run, "start">;

const HOLDS_DATA = /^keelson:(kvm:|esxi:|k0s:Node)/;
/** These runs may work although their preview fails. */
const NEEDS_NO_PREVIEW = /^(-r|--refresh|-f|--skip-preview)(=true)?$/;

/** Prints what a run will erase and what it will keep. Gives an exit code, which is not 0 if the run must not start. */
export async function showErasures(run: PlannedRun, state: StackState): Promise<number> {
  const { workspace, args } = run;
  const print = args.some((arg) => /^(-j|--json)$/.test(arg)) ? say : console.log;
  if (!state.resources.some(({ type }) => HOLDS_DATA.test(type))) return (print(planText([])), 0);

  const revealed = await workspace.state({ secrets: true });
  let steps = await stepsOf(run, revealed).catch(() => undefined);
  if (!steps && args.some((arg) => NEEDS_NO_PREVIEW.test(arg))) {
    return (say("The preview failed, so there is no list of what will be erased."), 0);
  }
  // Pulumi explains its own failure best. It may only be a dead run's lock.
  const code = steps ? 0 : await previewAloud(run);
  if (code !== 0) return code;
  steps ??= await stepsOf(run, revealed);

  refuseRemovalInMaintenance(run.stack, revealed, steps);
  const forecasts = await askHosts(
    run,
    revealed,
    steps.filter(({ type }) => resourceType(type).erasures),
  );
  const refusals = forecasts.flatMap(({ verdicts }) =>
    verdicts.flatMap(([, each]) => (each.fate === "refuse" ? each.reason : [])),
  );
  if (refusals.length > 0) throw new UserError([...refusals, "Nothing was changed."].join("\n"));
  print(planText(forecasts));
  return 0;
}

function previewAloud({ workspace, operation, args, stack }: PlannedRun): Promise<number> {
  const [command, flags] = previewOf(operation, selectingArguments(args));
  return despiteStaleLocks(workspace, () => workspace.operate(command, flags, { runProgram: stack !== undefined }));
}

/** The plugin would refuse too, but only after all that comes before it has been removed. */
function refuseRemovalInMaintenance(stack: Stack | undefined, state: StackState, steps: readonly StateStep[]): void {
  const storedConnection = storedConnections(state);
  for (const { type, resource } of steps.filter(({ news }) => !news)) {
    const stored = storedConnection(resource.provider);
    const { name, maintenance } = (stack && currentConnection(stack, stored)) ?? stored;
    if (!maintenance || needsNoHost(type)) continue;
    const refusal = maintenanceRefusal(name, `${nameOf(resource)} cannot be removed`);
    throw new UserError(`${refusal}. If the host is gone for good, give it lost: true.\nNothing was changed.`);
  }
}

async function askHosts(run: PlannedRun, state: StackState, steps: readonly StateStep[]): Promise<HostForecast[]> {
  if (steps.length === 0) return [];
  const { workspace } = run;
  const stack = run.stack && readStack(await withSecrets(sourceFromFile(workspace.stack.file)));
  const hosts = new Hosts({
    project: run.stack?.project ?? "",
    stack: workspace.stack.name,
    root: workspace.stack.root,
  });
  // A program of the user's own may declare a host that the stack file does not have.
  const storedConnection = storedConnections(state);
  const isFromStackFile = stackFileInventory(state) !== undefined;
  const declaration = stack && declaredBy(stack);
  const forecasts: HostForecast[] = [];
  try {
    // One at a time, since two hosts may be one server, with one lock.
    for (const provider of new Set(steps.map(({ resource }) => resource.provider))) {
      const stored = storedConnection(provider);
      const current = stack && currentConnection(stack, stored);
      const connection = current ?? stored;
      if (connection.lost || connection.maintenance) continue;
      const declares = stack && (current || !isFromStackFile);
      const context = {
        ...hosts.context(connection),
        memory: { declaration: declares ? declaration : undefined },
      };
      const own = steps.filter(({ resource }) => resource.provider === provider);
      forecasts.push({ host: connection.name ?? "", ...(await forecast(context, own)) });
    }
    return forecasts;
  } finally {
    hosts.close();
  }
}

/** The host or `ssh:` machine as the stack file has it now, if it does. */
function currentConnection({ hosts, machines }: Stack, { name }: HostConnection): HostConnection | undefined {
  const host = Object.entries(hosts).find(([now, { renamedFrom }]) => name === now || name === renamedFrom);
  if (host) return connectionOf(...host);
  const machine = Object.values(machines).find((each) => name === each.name || name === each.renamedFrom);
  return machine?.kind === "ssh" ? { name: machine.name, ssh: machine.target, lost: machine.lost } : undefined;
}
