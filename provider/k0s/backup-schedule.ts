import { UserError } from "../../core/errors";
import { BACKUP_SERVICE, BACKUP_TIMER, BACKUP_TIMER_PATHS, backupTimerFiles } from "../../core/k0s/backup-timer";
import { isInPlace } from "../../core/k0s/member-files";
import { script } from "../../core/quoting";
import type { K0sBackupScheduleInputs } from "../../core/resources/k0s-backups";
import type { K0sFile } from "../../core/resources/k0s-nodes";
import type { Context } from "../plugin/context";
import type { Attempt, ResourceType } from "../plugin/resource";
import { ConnectionError } from "../ssh/shell";
import { Member } from "./member";
import { applyFiles, changeFiles, listPlacedFiles } from "./placed-files";
import { lastBackupFailure } from "./scheduled-backups";

const TIMER_STATE = `systemctl show --property=ActiveState --value ${BACKUP_TIMER}`;
const STOP_TIMER = `systemctl stop ${BACKUP_TIMER} ${BACKUP_SERVICE}; systemctl reset-failed ${BACKUP_SERVICE}; true`;

/** One controller's backup timer. Its delete takes the timer away, and leaves the backups. */
export const k0sBackupSchedule: ResourceType<K0sBackupScheduleInputs, object> = {
  outputs: {},
  diff: () => ({ ignores: ["nodeName", "apiAddress"] }),
  preview: () => ({}),
  create: converge,
  update: (inputs, _olds, attempt) => converge(inputs, attempt),
  recover: async () => ({ ready: false }),

  async read(olds, context) {
    const member = Member.of(context, olds);
    const seen = await member.trySurvey();
    // The member's node resource reports this.
    if (seen instanceof ConnectionError) return {};
    if (!member.owns(seen) || (await filesToWrite(member, olds)).length > 0) return { ready: false };
    return (await member.run(script(TIMER_STATE))).trim() === "active" ? {} : { ready: false };
  },

  delete: withdraw,
};

async function filesToWrite(member: Member, inputs: K0sBackupScheduleInputs): Promise<K0sFile[]> {
  const placed = await listPlacedFiles(member);
  return backupTimerFiles(inputs).filter((file) => !isInPlace(file, placed));
}

/** A backup that is due is taken at once, so that a schedule which cannot work fails here and not in the night. */
async function converge(inputs: K0sBackupScheduleInputs, attempt: Attempt<object>): Promise<object> {
  const { machine, running } = inputs;
  if (!running) return {};
  const member = Member.of(attempt, inputs);
  await attempt.step(`schedule backups on ${machine}`, async () => {
    if (!member.owns(await member.survey())) {
      throw new UserError(`k0s is gone from ${machine}. Run up with --refresh to repair it`);
    }
    attempt.checkpoint({});
    await changeFiles(member, { write: await filesToWrite(member, inputs), takeBack: [] });
    await member.run(script(`systemctl daemon-reload && systemctl start ${BACKUP_TIMER}`));
  });
  await attempt.step(`back up cluster ${inputs.cluster} on ${machine}`, () =>
    member.run(["systemctl", "start", BACKUP_SERVICE], { timeoutSeconds: 3600 }).catch(async (error: unknown) => {
      const cause = await lastBackupFailure(member.shell);
      throw cause ? new UserError(cause) : error;
    }),
  );
  return {};
}

async function withdraw(inputs: K0sBackupScheduleInputs, context: Context): Promise<void> {
  const member = Member.of(context, inputs);
  const seen = await member.trySurvey();
  if (seen instanceof ConnectionError) {
    return context.warn(`${seen.message}. Its ${BACKUP_TIMER} stays until it leaves the cluster.`);
  }
  if (!member.owns(seen) || !seen.hasPlacedFiles) return;
  await member.run(script(STOP_TIMER));
  await applyFiles(member, { write: [], takeBack: BACKUP_TIMER_PATHS });
}
