import { messageOf, UserError } from "../core/errors";
import { BACKUP_DEFAULTS } from "../core/k0s/backups";
import { latestOf, type ScheduledBackup } from "../core/k0s/scheduled-backups";
import { fetchScheduledBackup, listScheduledBackups } from "../provider/k0s/scheduled-backups";
import type { Shell } from "../provider/ssh/shell";
import { k0sClusters, type ResolvedK0s } from "../stack/k0s/resolve";
import type { ResolvedMachine } from "../stack/model";
import { readStack } from "../stack/read";
import { sourceFromFile } from "../stack/source-file";
import { backupSchedulesOf } from "./deployed/backup-status";
import { DeployedStack } from "./deployed/stack";
import type { StackLocation } from "./engine/stack-location";
import { chooseK0sCluster } from "./k0s-cluster";
import { withSecrets } from "./secrets";
import { say } from "./terminal";

/** The name that stands for the newest backup. */
export const LATEST = "latest";

export interface ControllerBackup extends ScheduledBackup {
  readonly controller: string;
  /** Copies it to a new file on this computer. */
  fetch(path: string): Promise<void>;
}

export interface HeldBackups {
  readonly stack: string;
  readonly cluster: string;
  /** Newest first. */
  readonly backups: readonly ControllerBackup[];
}

/** Runs some work on the scheduled backups that a cluster's controllers hold. */
export async function withControllerBackups<Result>(
  location: StackLocation,
  named: string | undefined,
  work: (held: HeldBackups) => Promise<Result> | Result,
): Promise<Result> {
  const stack = readStack(await withSecrets(sourceFromFile(location.file)));
  const cluster = chooseK0sCluster(k0sClusters(stack), ({ name }) => name, named);
  return DeployedStack.use(location.file, async (deployed) => {
    const lists = cluster.controllers.map((controller) =>
      backupsOn(controller, cluster, deployed).catch((error: unknown) => {
        say(`The backups on ${controller.name} could not be listed: ${messageOf(error)}`);
        return [];
      }),
    );
    const backups = (await Promise.all(lists)).flat().sort((a, b) => a.ageSeconds - b.ageSeconds);
    return work({ stack: location.name, cluster: cluster.name, backups });
  });
}

async function backupsOn(
  controller: ResolvedMachine,
  { name, cluster }: ResolvedK0s,
  deployed: DeployedStack,
): Promise<ControllerBackup[]> {
  const shell = shellOn(controller, deployed);
  if (!shell) return [];
  const stored = backupSchedulesOf(deployed.state, name).map(({ path }) => path);
  const lists = [...new Set([cluster.backups?.path ?? BACKUP_DEFAULTS.path, ...stored])].map(async (folder) =>
    (await listScheduledBackups(shell, folder)).map((backup) => ({
      ...backup,
      controller: controller.name,
      fetch: (path: string) => fetchScheduledBackup(shell, folder, backup.name, path),
    })),
  );
  return (await Promise.all(lists)).flat();
}

/** An `ssh:` machine is there after a `destroy` too, when the state has forgotten it. */
function shellOn(machine: ResolvedMachine, deployed: DeployedStack): Shell | undefined {
  if (machine.kind === "ssh") return deployed.hosts.context({ name: machine.name, ssh: machine.target }).host;
  const made = deployed.machines.find(({ name }) => name === machine.name);
  return made?.vm?.power === "on" ? deployed.shell(made) : undefined;
}

/** `wanted` is a backup's name, or `latest`. */
export function chooseBackup(held: HeldBackups, wanted: string): ControllerBackup {
  const { backups, cluster } = held;
  const found = wanted === LATEST ? latestOf(held, backups) : backups.find(({ name }) => name === wanted);
  if (found) return found;
  const fix = backups.length > 0 ? "List those that they hold with: keelson backup --list" : "They hold none.";
  throw new UserError(`${wanted} is no backup that the controllers of cluster ${cluster} have taken. ${fix}`);
}
