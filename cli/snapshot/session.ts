import { type Declaration, declarationOf, mergeDeclarations } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { maintenanceRefusal } from "../../core/maintenance";
import { INVENTORY, type InventoryInputs } from "../../core/resources/inventory";
import { membershipOf } from "../../core/snapshots/members";
import { type Context, createContext } from "../../provider/plugin/context";
import { printable } from "../../provider/printable";
import { tidySnapshots } from "../../provider/snapshots/commands";
import type { StoredMachine, Subject } from "../../provider/snapshots/machine";
import type { Remember } from "../../provider/snapshots/reverted-guest";
import { readStack } from "../../stack/read";
import { declaredBy } from "../../stack/resolve/declarations";
import { sourceFromFile } from "../../stack/source-file";
import type { DeployedMachine } from "../deployed/machines";
import { DeployedStack } from "../deployed/stack";
import { locateStack } from "../engine/stack-location";
import type { StackState } from "../engine/state";
import { Workspace } from "../engine/workspace";
import { Hosts } from "../hosts";
import { interruption, progressLine, say } from "../terminal";
import { changeOutputs } from "./change-outputs";

/** One snapshot command's way to one machine. */
export interface Session {
  readonly subject: Subject;
  readonly remember: Remember;
  /** Runs some work on the machine's host, and shows its progress. */
  run<Result>(work: (context: Context) => Promise<Result>): Promise<Result>;
}

/** `reads` changes nothing. `reverts` needs to know what the stack file protects. */
export type Access = "reads" | "changes" | "reverts";

export async function openSession(stack: string | undefined, name: string, access: Access): Promise<Session> {
  const location = locateStack(stack);
  const workspace = await Workspace.open(location);
  const deployed = new DeployedStack(location.name, location.root, await workspace.state({ secrets: true }));
  const machine = deployed.machine(name);
  const subject = subjectOf(machine, deployed.state);
  const declaration = access === "reverts" ? declarationFor(subject.stored, location.file) : mergeDeclarations([]);
  const owner = { project: deployed.project, stack: location.name, root: location.root };
  const interrupted = interruption();

  const connected = async <Result>(
    work: (context: Context) => Promise<Result>,
    stop?: AbortSignal,
  ): Promise<Result> => {
    const [hosts, progress] = [new Hosts(owner), progressLine()];
    stop?.throwIfAborted();
    stop?.addEventListener("abort", () => hosts.close());
    const { config } = hosts.context(machine.connection);
    const context = createContext({
      ...owner,
      config,
      signal: hosts.signal,
      shells: hosts.shells,
      memory: { declaration },
      log(severity, message) {
        if (severity === "progress") return progress.show(printable(message));
        progress.end();
        say(`${severity === "warning" ? "warning: " : ""}${printable(message)}`);
      },
    });
    return work(context).finally(() => (progress.end(), hosts.close()));
  };

  return {
    subject,
    remember: (outputs) => changeOutputs(workspace, subject.stored, outputs),
    run: (work) =>
      connected(work, interrupted).catch(async (error: unknown) => {
        if (!interrupted.aborted) throw error instanceof UserError ? new UserError(printable(error.message)) : error;
        // What this cannot remove, the next command does.
        if (access !== "reads") await connected((context) => tidySnapshots(context, subject)).catch(() => undefined);
        throw new UserError("Interrupted. To finish, run the same command again.");
      }),
  };
}

export function subjectOf({ name, kind, vm, connection }: DeployedMachine, { resources }: StackState): Subject {
  if (kind === "ssh") throw new UserError(`${name} is an ssh: machine, so Keelson knows no host that has its disks.`);
  if (connection.lost) throw new UserError(`The host of ${name}, ${connection.name}, is marked as lost.`);
  if (connection.maintenance) throw new UserError(maintenanceRefusal(connection.name, `${name} is out of reach`));
  if (!vm?.nonce) throw new UserError(`The VM of ${name} has not been made yet. Run keelson up.`);
  const inventories = resources.filter(({ type }) => type === INVENTORY);
  const members = inventories.map(({ outputs }) =>
    membershipOf(name, (outputs as InventoryInputs | undefined)?.clusters ?? {}),
  );
  return { kind, stored: vm as StoredMachine, member: members.find(Boolean) };
}

/** What the stack file protects now. A machine of the user's own program is not in it, so there the state counts. */
function declarationFor(stored: StoredMachine, file: string): Declaration {
  const stack = readStack(sourceFromFile(file));
  const isInFile = Object.values(stack.machines).some(({ name, renamedFrom }) =>
    [name, renamedFrom].includes(stored.name),
  );
  const remembered = declarationOf(stored.name, { protect: !isInFile && stored.protect });
  return mergeDeclarations([declaredBy(stack), remembered]);
}
