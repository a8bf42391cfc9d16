import { InvalidValue } from "../errors";
import type { KeyPath, Report } from "../mistakes";
import { parseAbsolutePath } from "../paths";
import { checkValues, wholeNumber } from "../rules/values";
import { K0S_DATA } from "./service";

export interface BackupSettings {
  /** From five minutes to a year. */
  readonly everySeconds: number;
  /** How many of its latest each controller keeps. @default 7 */
  readonly keep?: number;
  /** A folder on the controllers. @default "/var/backups/k0s" */
  readonly path?: string;
}

export const BACKUP_DEFAULTS = { keep: 7, path: "/var/backups/k0s" };
export const BACKUPS_KEPT = { min: 1, max: 10_000 };
const SECONDS = { s: 1, m: 60, min: 60, h: 3600, d: 86_400 };
const INTERVAL = { min: 5 * SECONDS.m, max: 365 * SECONDS.d };

/** Seconds, from `30m`, `6h` or `1d`. */
export function parseBackupInterval(text: string | number): number {
  const [, amount, unit] = /^(\d{1,8})\s*(s|m|min|h|d)$/.exec(String(text).trim()) ?? [];
  if (!unit) throw new InvalidValue("not a duration", "Write a number and a unit, such as 30m, 6h or 1d.");
  const seconds = Number(amount) * SECONDS[unit as keyof typeof SECONDS];
  if (seconds >= INTERVAL.min && seconds <= INTERVAL.max) return seconds;
  throw new InvalidValue("out of range", "Use from 5m to 365d.");
}

export function parseBackupPath(given: string): string {
  const path = parseAbsolutePath(given);
  if (![K0S_DATA, "/run", "/tmp"].some((folder) => `${path}/`.startsWith(`${folder}/`))) return path;
  throw new InvalidValue("a folder that a reset or a reboot empties", "Use one such as /var/backups/k0s.");
}

export function checkBackups(backups: BackupSettings | undefined, at: KeyPath, report: Report): void {
  if (!backups) return;
  const parsers = { everySeconds: wholeNumber(INTERVAL), keep: wholeNumber(BACKUPS_KEPT), path: parseBackupPath };
  checkValues(backups, parsers, at, report);
}

export function withBackupDefaults(given: BackupSettings): Required<BackupSettings> {
  const { everySeconds, keep = BACKUP_DEFAULTS.keep, path = BACKUP_DEFAULTS.path } = given;
  return { everySeconds, keep, path: parseBackupPath(path) };
}
