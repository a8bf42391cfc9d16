import { posix } from "node:path";
import { BACKUP_SERVICE } from "../../core/k0s/backup-timer";
import { parseBackupListing, type ScheduledBackup } from "../../core/k0s/scheduled-backups";
import { script } from "../../core/quoting";
import { asRoot, type Shell } from "../ssh/shell";
import { saveBackup } from "./backup";

const LIST = `date +%s; [ ! -d "$1" ] || find "$1/" -maxdepth 1 -type f -name '*Z.tar.gz' -printf '%s %f\\n'`;
/** What the script said in its latest run, if that failed. */
const FAILURE = `systemctl is-failed --quiet ${BACKUP_SERVICE} || exit 0
journalctl --sync
journalctl --quiet --output=cat --lines=1 "_SYSTEMD_INVOCATION_ID=$(systemctl show -p InvocationID --value ${BACKUP_SERVICE})"`;

/** The backups that timers have put in a folder of a machine, newest first. */
export async function listScheduledBackups(shell: Shell, folder: string): Promise<ScheduledBackup[]> {
  return parseBackupListing(await shell.output(asRoot(script(LIST, folder))));
}

/** Empty unless the timer's latest run failed, and said why. */
export async function lastBackupFailure(shell: Shell): Promise<string> {
  return (await shell.output(asRoot(script(FAILURE)))).trim();
}

/** Copies one to a new file on this computer. */
export function fetchScheduledBackup(shell: Shell, folder: string, name: string, path: string): Promise<void> {
  return saveBackup(path, `${name} on ${shell.label}`, (stdout) =>
    shell.output(asRoot(["cat", posix.join(folder, name)]), { stdout, timeoutSeconds: 600 }),
  );
}
