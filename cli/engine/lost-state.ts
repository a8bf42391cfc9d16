import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf, UserError } from "../../core/errors";
import { isLost } from "../../core/layout";
import type { ClusterKind } from "../../core/names";
import { type Recovery, RECOVERY_VARIABLE } from "../../core/recovery";
import type { MarkedVm } from "../../provider/machines/driver";
import { driverFor } from "../../provider/machines/drivers";
import { hostnameOf } from "../../provider/machines/marked";
import { type Stack, type StackSource, virtualMachines } from "../../stack/model";
import { readStack } from "../../stack/read";
import { connectionOf } from "../../stack/resolve/hosts";
import { sourceFromFile } from "../../stack/source-file";
import { dropLostFieldManagers } from "../deployed/field-managers";
import { Hosts } from "../hosts";
import { withSecrets } from "../secrets";
import { confirm, say } from "../terminal";
import { PARALLEL } from "./engine-settings";
import { clearPendingCreates, despiteStaleLocks } from "./recovery";
import type { StackLocation } from "./stack-location";
import { Workspace } from "./workspace";

type FoundVm = MarkedVm & { readonly host: string };

const LOST_PASSPHRASE =
  "If the passphrase was lost with the state, so are the stack's secrets. Delete `encryptionsalt` and `keelson:secrets` " +
  "from the stack file, set each again with `keelson pulumi config set --secret --path keelson:secrets.NAME`, " +
  "and run recover again.";

/** Rebuilds a lost state, by an `up` in which each resource describes what is there. Gives the exit code. */
export async function recoverState(
  location: StackLocation,
  { deployment, yes }: { readonly deployment?: string; readonly yes?: boolean },
): Promise<number> {
  const source = sourceFromFile(relative(".", location.file));
  refuseUnrecoverable(readStack(source));
  const { workspace, stack } = await open(location, source);
  const state = await workspace.state();
  const unfinished = join(workspace.folder, "recovering");
  if (state.resources.some(({ type }) => type.startsWith("keelson:")) && !existsSync(unfinished)) {
    throw new UserError(
      `The stack ${location.name} has a state, and recover starts from none. If that state is from an up that ran ` +
        "after the loss, drop it with: keelson pulumi stack rm --force --preserve-config",
    );
  }

  const found = await findMarkedVms(stack);
  const deploymentId = chooseDeployment(found, deployment);
  reportAndCheckFoundVms(
    stack,
    found.filter(({ mark }) => mark.deployment === deploymentId),
  );
  if (!yes && !(await confirm("Rebuild the state?"))) throw new UserError("Nothing was changed.");

  writeFileSync(unfinished, "");
  process.env[RECOVERY_VARIABLE] = JSON.stringify({ deploymentId } satisfies Recovery);
  // The Kubernetes provider otherwise refuses to create an object that is there.
  process.env.PULUMI_K8S_UPSERT_EXISTING_OBJECTS = "true";
  const flags = [`--parallel=${PARALLEL}`, "--yes", "--skip-preview"];
  const code =
    (await clearPendingCreates(workspace, state)) ||
    (await despiteStaleLocks(workspace, () => workspace.operate("up", flags)));
  if (code === 0) {
    await dropLostFieldManagers(await workspace.state({ secrets: true }));
    rmSync(unfinished);
  }
  say(
    code === 0
      ? "The state is back. Now run: keelson up"
      : "The recovery has not ended. Put that right, and run it again.",
  );
  return code;
}

/** Where the clusters are that a recovery cannot describe. */
const UNRECOVERABLE: Record<ClusterKind, string | undefined> = { k0s: undefined, existing: undefined, eks: "EKS" };

function refuseUnrecoverable({ clusters }: Stack): void {
  for (const [name, { kind }] of Object.entries(clusters)) {
    if (!UNRECOVERABLE[kind]) continue;
    throw new UserError(
      `Cluster ${name} is on ${UNRECOVERABLE[kind]}, which recover cannot rebuild. Take it out of the stack file to ` +
        "recover the rest, or bring the state back from your backend's history.",
    );
  }
}

async function open(location: StackLocation, source: StackSource): Promise<{ workspace: Workspace; stack: Stack }> {
  try {
    const workspace = await Workspace.open(location, { create: true });
    return { workspace, stack: readStack(await withSecrets(source)) };
  } catch (error) {
    if (!(error instanceof UserError) || !/passphrase|decrypt/i.test(error.message)) throw error;
    throw new UserError(`${messageOf(error)}\n\n${LOST_PASSPHRASE}`);
  }
}

async function findMarkedVms(stack: Stack): Promise<FoundVm[]> {
  const hosts = new Hosts(stack);
  const searches = Object.entries(stack.hosts)
    .filter(([, { lost }]) => !lost)
    .map(async ([host, spec]) => {
      const context = hosts.context(connectionOf(host, spec));
      const vms = await context.step("look for marks", () => driverFor(spec.kind).marked(context));
      return vms.filter(hostnameOf).map((vm) => ({ ...vm, host }));
    });
  return (await Promise.all(searches).finally(() => hosts.close())).flat();
}

function chooseDeployment(found: readonly FoundVm[], asked: string | undefined): string | undefined {
  const ids = [...new Set(found.map(({ mark }) => mark.deployment))];
  if (asked === undefined ? ids.length <= 1 : ids.includes(asked)) return asked ?? ids[0];
  const names = (id: string): string[] => found.flatMap(({ mark }) => (mark.deployment === id ? mark.name : []));
  const choices = ids.map((id) => `${id}: ${names(id).join(", ")}`);
  throw new UserError(["Name one of the deployments on the hosts with --deployment:", ...choices].join("\n  "));
}

/** Says what was found, and throws if the stack file has a machine that was not. */
function reportAndCheckFoundVms(stack: Stack, found: readonly FoundVm[]): void {
  const wanted = virtualMachines(stack).filter((machine) => !isLost(machine));
  const mistakes = wanted.flatMap(({ name, host, generation }) => {
    const mark = found.find((vm) => vm.host === host && vm.mark.name === name)?.mark;
    if (!mark)
      return `${name}: no VM on ${host} has its mark. Take it out until the recovery has ended, or give it the name in its mark.`;
    return mark.generation === generation
      ? []
      : `${name}: its root disk is of generation ${mark.generation}. Set that.`;
  });
  const others = new Set(
    found.map(({ mark }) => mark.name).filter((name) => !wanted.some((each) => each.name === name)),
  );
  if (others.size > 0)
    say(`These have the stack's mark and are not in the stack file, so they stay out: ${[...others].join(", ")}.`);
  if (mistakes.length > 0)
    throw new UserError(["The stack file does not describe what is there:", ...mistakes].join("\n  "));
  if (wanted.length > 0) say(`Found ${wanted.map(({ name }) => name).join(", ")}.`);
}
