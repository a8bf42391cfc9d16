import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Command } from "commander";
import { UserError } from "../../core/errors";
import { backupFolderOf } from "../../core/k0s/defaults";
import { K0S_MEMBERSHIP, type K0sMembershipInputs } from "../../core/resources/k0s";
import { backupName, takeBackup } from "../../provider/k0s/backup";
import { ControlPlane } from "../../provider/k0s/control-plane";
import { createContext } from "../../provider/plugin/context";
import { Shells } from "../../provider/ssh/pool";
import { locateStack, STACK_OPTION } from "../engine/stack-location";
import { Workspace } from "../engine/workspace";
import { chooseK0sCluster } from "../k0s-cluster";
import { interruption, say } from "../terminal";

const READY_TIMEOUT_SECONDS = 30;

export function register(program: Command): void {
  program
    .command("backup")
    .description("save a k0s cluster's etcd data and certificates to a file, and print its path")
    .argument("[cluster]", "by default the stack's only k0s cluster")
    .option(...STACK_OPTION)
    .option("-o, --output <file>", "a new file; by default one under .keelson/backups")
    .action(backUp);
}

async function backUp(named: string | undefined, flags: { stack?: string; output?: string }): Promise<void> {
  const location = locateStack(flags.stack);
  const { resources } = await (await Workspace.open(location)).state({ secrets: true });
  const clusters = resources
    .filter(({ type }) => type === K0S_MEMBERSHIP)
    .map(({ inputs }) => inputs as unknown as K0sMembershipInputs);
  const inputs = chooseK0sCluster(clusters, ({ cluster }) => cluster, named);
  const path = resolve(
    flags.output ?? join(location.root, backupFolderOf(location.name), backupName(inputs.cluster, new Date())),
  );
  if (existsSync(path)) throw new UserError(`${flags.output ?? path} exists already. Name a new file.`);
  const shown = relative(".", path);

  // Key files in the stack are named from the project's root.
  process.chdir(location.root);
  const signal = interruption();
  const shells = new Shells(signal);
  const context = createContext({
    project: "",
    stack: location.name,
    config: {},
    signal,
    shells,
    log: (_severity, text) => say(text),
  });
  const plane = new ControlPlane(context, { ...inputs, readyTimeoutSeconds: READY_TIMEOUT_SECONDS });
  await context
    .step(`back up cluster ${inputs.cluster}`, () => takeBackup(plane, path))
    .finally(() => shells.disconnect());
  say("The file holds the cluster's secrets and its CA key. Keep it safe, and somewhere else.");
  console.log(shown.startsWith("..") ? path : shown);
}
