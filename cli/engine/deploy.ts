import { relative } from "node:path";
import { DECLARATIONS_VARIABLE } from "../../core/erasing";
import { messageOf, UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import type { Stack } from "../../stack/model";
import { readStack } from "../../stack/read";
import { declaredBy } from "../../stack/resolve/declarations";
import { sourceFromFile } from "../../stack/source-file";
import { showErasures } from "../plan";
import { say } from "../terminal";
import { type Run, runDespiteSilentClusters } from "./api-down";
import { PARALLEL } from "./engine-settings";
import { explainFailedReleases } from "./failed-releases";
import { refreshKilledMoves } from "./killed-moves";
import { choosePolicy, withPolicy } from "./policy";
import { clearPendingCreates, despiteStaleLocks } from "./recovery";
import { localFolder, type StackLocation } from "./stack-location";
import { Workspace, type WorkspaceOptions } from "./workspace";

const doctor = lazy<typeof import("../doctor/diagnose")>(__filename, "../doctor/diagnose");

export interface DeployOptions extends Omit<WorkspaceOptions, "create"> {
  /** For `up`: run the doctor's checks first. @default true */
  readonly doctor?: boolean;
  /** More arguments for Pulumi. They come last, so they override ours. */
  readonly pulumiArgs: readonly string[];
  /** For `up`: `dev`, `production`, `off` or a settings file. @default the stack's own settings file, else `dev` */
  readonly policy?: string;
}

export interface Deployed {
  /** Pulumi's exit code. */
  readonly code: number;
  readonly workspace: Workspace;
}

/** Checks the stack, then runs `pulumi up`. */
export async function bringUp(location: StackLocation, options: DeployOptions): Promise<Deployed> {
  const stack = readStackAt(location);
  const policy = choosePolicy(location, options.policy);
  const workspace = await Workspace.open(location, { ...options, create: true });
  if (options.doctor !== false) await preflight(workspace);
  const args = withPolicy(policy, workspace.folder, options.pulumiArgs);
  return { workspace, code: await operate({ workspace, operation: "up", args, stack }) };
}

/** Runs `pulumi preview`, after the plan of what `up` would erase. */
export async function previewUp(location: StackLocation, options: DeployOptions): Promise<Deployed> {
  const stack = readStackAt(location);
  const policy = choosePolicy(location, options.policy);
  const workspace = await Workspace.open(location, { ...options, create: true });
  const args = withPolicy(policy, workspace.folder, options.pulumiArgs).filter((arg) => arg !== "--yes");
  const code =
    (await showErasures({ workspace, operation: "up", args, stack }, await workspace.state())) ||
    (await workspace.operate("preview", [`--parallel=${PARALLEL}`, ...args])).code;
  return { workspace, code };
}

/** Runs `pulumi destroy`. The empty stack and its history stay. */
export async function takeDown(location: StackLocation, options: DeployOptions): Promise<Deployed> {
  const workspace = await Workspace.open(location, options);
  let stack: Stack | undefined;
  try {
    stack = readStackAt(location);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    say(`${messageOf(error)}\n\nGoing on with the addresses and credentials of the last up. Every data disk is kept.`);
  }
  if (stack && !(await workspace.canRunProgram("destroy"))) passDeclarations(stack);
  return { workspace, code: await operate({ workspace, operation: "destroy", args: options.pulumiArgs, stack }) };
}

function passDeclarations(stack: Stack): void {
  process.env[DECLARATIONS_VARIABLE] = JSON.stringify({ hosts: Object.keys(stack.hosts), ...declaredBy(stack) });
}

/** What must hold before anything changes. A step throws `UserError` to stop the run. */
async function preflight(workspace: Workspace): Promise<void> {
  const isFirstRun = async (): Promise<boolean> => (await workspace.state()).resources.length === 0;
  await doctor().requireHealth(relative(".", workspace.stack.file), isFirstRun);
}

function readStackAt({ file }: StackLocation): Stack {
  return readStack(sourceFromFile(relative(process.cwd(), file)));
}

async function operate(run: Omit<Run, "start">): Promise<number> {
  const { workspace, operation, args, stack } = run;
  if (workspace.backend.local)
    say(`The state of ${workspace.stack.name} is kept in ${relative(".", localFolder(workspace.stack.root))}.`);
  const start = (...more: string[]): Promise<number> =>
    despiteStaleLocks(workspace, () =>
      workspace.operate(operation, [`--parallel=${PARALLEL}`, ...args, ...more], { runProgram: stack !== undefined }),
    );
  const state = await workspace.state();
  const cleared = await clearPendingCreates(workspace, state);
  if (cleared === 0 && stack && operation === "up") await refreshKilledMoves(workspace, state, stack);
  const code =
    cleared || (await showErasures(run, state)) || (await runDespiteSilentClusters({ ...run, start }, state));
  if (code !== 0) await explainFailedReleases(workspace);
  return code;
}
