/**
 * The files that make a controller back itself up. The timer only ticks: the script decides by the newest backup's name
 * whether one is due, so the schedule outlasts reboots, and a backup that failed is tried again at the next tick.
 */
import { shellWord } from "../quoting";
import type { K0sFile } from "../resources/k0s-nodes";
import type { BackupSettings } from "./backups";
import { type BackupMaker, backupPrefixOf } from "./scheduled-backups";
import { FIND_BINARY, K0S_FOLDER } from "./service";
import { unitFile, unitPath } from "./units";

export const BACKUP_SERVICE = "keelson-backup.service";
export const BACKUP_TIMER = "keelson-backup.timer";
const SCRIPT = `${K0S_FOLDER}/keelson-backup.sh`;
const DROP_IN = "k0scontroller.service.d/keelson-backup.conf";
export const BACKUP_TIMER_PATHS = [SCRIPT, ...[BACKUP_SERVICE, BACKUP_TIMER, DROP_IN].map(unitPath)];
const TICK_SECONDS = 300;

/** A backup that is dated after the clock neither puts the next one off nor counts among those kept. */
/* eslint-disable no-restricted-syntax -- It removes only its own draft, and its own backups beyond `keep`. */
const TAKE_BACKUP = String.raw`set -eu; umask 077
${FIND_BINARY}
at=$folder
while [ "$at" != / ]; do
  if findmnt --fstab --mountpoint "$at" >/dev/null 2>&1 && ! mountpoint -q "$at"; then
    echo "$at is in /etc/fstab, and is not mounted" >&2; exit 1
  fi
  at=$(dirname "$at")
done
mkdir -p -- "$folder"; cd -- "$folder"
stamp() { date -u -d "@$1" +%Y%m%dT%H%M%SZ; }
newest_first() {
  for file in "$prefix"????????T??????Z.tar.gz; do [ ! -f "$file" ] || printf '%s\n' "$file"; done |
    last="$prefix$(stamp "$now").tar.gz" LC_ALL=C awk '$0 <= ENVIRON["last"]' | LC_ALL=C sort -r
}
now=$(date +%s)
recent=$(newest_first | first="$prefix$(stamp $((now - due))).tar.gz" LC_ALL=C awk '$0 > ENVIRON["first"]')
if [ -z "$recent" ]; then
  draft=.$prefix.part
  trap 'rm -f -- "$draft"' EXIT
  $k0s backup --save-path=- >"$draft"
  gzip -t <"$draft"
  sync -- "$draft"; mv -- "$draft" "$prefix$(stamp "$now").tar.gz"; sync .
fi
newest_first | tail -n "+$((keep + 1))" | while IFS= read -r file; do rm -f -- "$file"; done
`;
/* eslint-enable no-restricted-syntax */

type Schedule = BackupMaker & Required<BackupSettings>;

export function renderBackupScript(schedule: Schedule): string {
  const { path, keep, everySeconds } = schedule;
  const settings = { folder: path, prefix: backupPrefixOf(schedule), keep, due: everySeconds - TICK_SECONDS / 2 };
  const assignments = Object.entries(settings).map(([name, value]) => `${name}=${shellWord(String(value))}`);
  return ["# Written by Keelson.", ...assignments, TAKE_BACKUP].join("\n");
}

/** The timer starts with k0s, so there is nothing to enable, and taking the files back undoes it all. */
export function backupTimerFiles(schedule: Schedule): K0sFile[] {
  return [
    { path: SCRIPT, mode: "0644", content: renderBackupScript(schedule) },
    unitFile(
      BACKUP_SERVICE,
      "[Unit]",
      "Description=Back k0s up, if a backup is due",
      "StartLimitIntervalSec=0",
      "[Service]",
      "Type=oneshot",
      `ExecStart=/bin/sh ${SCRIPT}`,
      "TimeoutStartSec=1h",
      // The log gets what the script says, and no line for each tick.
      "SyslogLevel=notice",
      "LogLevelMax=notice",
    ),
    unitFile(
      BACKUP_TIMER,
      "[Unit]",
      "Description=See whether a backup of k0s is due",
      "PartOf=k0scontroller.service",
      "[Timer]",
      "OnActiveSec=60",
      `OnUnitActiveSec=${TICK_SECONDS}`,
      "AccuracySec=1",
    ),
    unitFile(DROP_IN, "[Unit]", `Wants=${BACKUP_TIMER}`),
  ];
}
