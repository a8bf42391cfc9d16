import { BACKUP_TIMER } from "../../core/k0s/backup-timer";
import { isOverdue, newestAgeOf } from "../../core/k0s/scheduled-backups";
import { K0S_BACKUP_SCHEDULE, type K0sBackupScheduleInputs } from "../../core/resources/k0s-backups";
import { lastBackupFailure, listScheduledBackups } from "../../provider/k0s/scheduled-backups";
import type { Deadline } from "../deadline";
import type { StackState } from "../engine/state";
import { roughDuration } from "../text";
import type { DeployedStack } from "./stack";

export interface BackupStatus {
  /** For a k0s cluster with `backups`: the age of the newest on any controller, or `null` if none was found. */
  readonly backupAgeSeconds?: number | null;
  readonly problem?: string;
}

export function backupSchedulesOf({ resources }: StackState, cluster: string): K0sBackupScheduleInputs[] {
  return resources
    .filter(({ type }) => type === K0S_BACKUP_SCHEDULE)
    .map(({ inputs }) => inputs as unknown as K0sBackupScheduleInputs)
    .filter((schedule) => schedule.cluster === cluster);
}

/** Each controller is judged by itself, since any of them may be the only one left. A silent machine has its own line. */
export async function backupStatus(cluster: string, stack: DeployedStack, deadline: Deadline): Promise<BackupStatus> {
  const schedules = backupSchedulesOf(stack.state, cluster).filter(({ running }) => running);
  if (schedules.length === 0) return {};
  const asked = await Promise.allSettled(schedules.map((schedule) => deadline.race(askController(schedule, stack))));
  const answers = asked.flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  const ages = answers.flatMap(({ backupAgeSeconds }) => backupAgeSeconds ?? []);
  const problems =
    answers.length > 0 ? answers.flatMap(({ problem }) => problem ?? []) : ["its backups could not be listed"];
  return { backupAgeSeconds: ages.length > 0 ? Math.min(...ages) : null, problem: problems.join("; ") || undefined };
}

async function askController(schedule: K0sBackupScheduleInputs, stack: DeployedStack): Promise<BackupStatus> {
  const { machine, path, everySeconds } = schedule;
  const shell = stack.shell(stack.machine(machine));
  const age = newestAgeOf(schedule, await listScheduledBackups(shell, path));
  if (!isOverdue(age, everySeconds)) return { backupAgeSeconds: age };
  const newest = age === undefined ? `${path} has none` : `the newest is ${roughDuration(age)} old`;
  const cause = (await lastBackupFailure(shell)) || `see to ${BACKUP_TIMER} there with keelson up --refresh`;
  return { backupAgeSeconds: age, problem: `a backup is overdue on ${machine}, where ${newest}: ${cause}` };
}
