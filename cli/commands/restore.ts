import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Command } from "commander";
import { backupFolderOf, RESTORE_VARIABLE, type RestoreRequest } from "../../core/k0s/defaults";
import { checkBackup } from "../../provider/k0s/backup";
import { readStack } from "../../stack/read";
import { k0sClusters } from "../../stack/k0s/resolve";
import { sourceFromFile } from "../../stack/source-file";
import { chooseBackup, LATEST, withControllerBackups } from "../controller-backups";
import { bringUp } from "../engine/deploy";
import { locateStack, STACK_OPTION, type StackLocation } from "../engine/stack-location";
import { chooseK0sCluster } from "../k0s-cluster";
import { say } from "../terminal";
import { roughDuration } from "../text";

export function register(program: Command): void {
  program
    .command("restore")
    .description("bring the stack up, with a destroyed or lost k0s cluster started from a backup")
    .argument("<backup>", `a file, a name from keelson backup --list, or ${LATEST}`)
    .argument("[cluster]", "by default the stack's only k0s cluster")
    .option(...STACK_OPTION)
    .option("-y, --yes", "do not ask before going ahead")
    .action(restore);
}

async function restore(
  backup: string,
  named: string | undefined,
  flags: { stack?: string; yes?: boolean },
): Promise<void> {
  const location = locateStack(flags.stack);
  const { name } = chooseK0sCluster(
    k0sClusters(readStack(sourceFromFile(location.file))),
    (cluster) => cluster.name,
    named,
  );
  const path = existsSync(backup) || basename(backup) !== backup ? backup : await fetchFirst(location, name, backup);
  await checkBackup(path);
  const request: RestoreRequest = { cluster: name, path: resolve(path), request: randomUUID() };
  process.env[RESTORE_VARIABLE] = JSON.stringify(request);
  // The refresh finds the members that have lost their data.
  const pulumiArgs = ["--refresh", ...(flags.yes ? ["--yes"] : [])];
  // A failed check of something unrelated must not stand in the way of a recovery.
  process.exitCode = (await bringUp(location, { pulumiArgs, doctor: false })).code;
}

/** The run may rebuild the controller that holds a scheduled backup, so the backup is copied here before it starts. */
async function fetchFirst(location: StackLocation, cluster: string, wanted: string): Promise<string> {
  const pathOf = (name: string): string => join(location.root, backupFolderOf(location.name), name);
  if (existsSync(pathOf(wanted))) return pathOf(wanted);
  return withControllerBackups(location, cluster, async (held) => {
    const { name, controller, ageSeconds, fetch } = chooseBackup(held, wanted);
    say(`Using ${name} from ${controller}, which is ${roughDuration(ageSeconds)} old.`);
    if (!existsSync(pathOf(name))) await fetch(pathOf(name));
    say(`Its copy is in ${backupFolderOf(location.name)}.`);
    return pathOf(name);
  });
}
