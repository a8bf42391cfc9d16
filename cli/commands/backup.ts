import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { type Command, Option } from "commander";
import { UserError } from "../../core/errors";
import { backupFolderOf } from "../../core/k0s/defaults";
import { K0S_MEMBERSHIP, type K0sMembershipInputs } from "../../core/resources/k0s";
import { formatBytes } from "../../core/sizes";
import { backupName, takeBackup } from "../../provider/k0s/backup";
import { ControlPlane } from "../../provider/k0s/control-plane";
import { createContext } from "../../provider/plugin/context";
import { Shells } from "../../provider/ssh/pool";
import {
  chooseBackup,
  type ControllerBackup,
  type HeldBackups,
  LATEST,
  withControllerBackups,
} from "../controller-backups";
import { locateStack, STACK_OPTION, type StackLocation } from "../engine/stack-location";
import { Workspace } from "../engine/workspace";
import { chooseK0sCluster } from "../k0s-cluster";
import { interruption, say } from "../terminal";
import { columns, roughDuration } from "../text";

const READY_TIMEOUT_SECONDS = 30;

interface Flags {
  readonly stack?: string;
  readonly output?: string;
  readonly list?: boolean;
  readonly fetch?: string;
}

export function register(program: Command): void {
  program
    .command("backup")
    .description("save a k0s cluster's etcd data and certificates to a file, and print its path")
    .argument("[cluster]", "by default the stack's only k0s cluster")
    .option(...STACK_OPTION)
    .option("-o, --output <file>", "a new file; by default one under .keelson/backups")
    .addOption(new Option("--list", "list the scheduled backups on its controllers").conflicts(["output", "fetch"]))
    .option("--fetch <name>", `save one of those, or the ${LATEST}, and take no new one`)
    .action(async (named: string | undefined, flags: Flags) => {
      const location = locateStack(flags.stack);
      if (flags.list) return withControllerBackups(location, named, printList);
      const [wanted, start] = [flags.fetch, process.cwd()];
      const path = await (wanted === undefined
        ? backUp(location, named, flags)
        : withControllerBackups(location, named, (held) => copy(chooseBackup(held, wanted), location, flags)));
      const shown = relative(start, path);
      say("The file holds the cluster's secrets and its CA key. Keep it safe, and somewhere else.");
      console.log(shown.startsWith("..") ? path : shown);
    });
}

function printList({ backups }: HeldBackups): void {
  if (backups.length === 0) return say("The controllers hold no scheduled backup.");
  const rows = backups.map(({ name, controller, ageSeconds, bytes }) => [
    name,
    controller,
    ageSeconds < 0 ? "dated ahead of the clock" : roughDuration(ageSeconds),
    formatBytes(bytes),
  ]);
  console.log(columns([["NAME", "ON", "AGE", "SIZE"], ...rows]).join("\n"));
}

function newFile(name: string, location: StackLocation, { output }: Flags): string {
  const path = resolve(output ?? join(location.root, backupFolderOf(location.name), name));
  if (existsSync(path)) throw new UserError(`${output ?? path} exists already. Name a new file.`);
  return path;
}

async function copy(backup: ControllerBackup, location: StackLocation, flags: Flags): Promise<string> {
  const path = newFile(backup.name, location, flags);
  await backup.fetch(path);
  return path;
}

async function backUp(location: StackLocation, named: string | undefined, flags: Flags): Promise<string> {
  const { resources } = await (await Workspace.open(location)).state({ secrets: true });
  const clusters = resources
    .filter(({ type }) => type === K0S_MEMBERSHIP)
    .map(({ inputs }) => inputs as unknown as K0sMembershipInputs);
  const inputs = chooseK0sCluster(clusters, ({ cluster }) => cluster, named);
  const path = newFile(backupName(inputs.cluster, new Date()), location, flags);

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
  return path;
}
