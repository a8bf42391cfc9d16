import type { BackupSettings } from "../k0s/backups";
import type { K0sClusterInputs, K0sMember } from "./k0s";

export const K0S_BACKUP_SCHEDULE = "keelson:k0s:BackupSchedule";

export interface K0sBackupScheduleInputs
  extends K0sMember, Pick<K0sClusterInputs, "cluster" | "clusterId">, Required<BackupSettings> {
  /** For the backups' names. */
  readonly stack: string;
}
