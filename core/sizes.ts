import { InvalidValue } from "./errors";

export const MIB = 2 ** 20;
const MIB_PER_UNIT: Readonly<Record<string, number>> = { M: 1, G: 2 ** 10, T: 2 ** 20 };
const LARGEST_MIB = 2 ** 30;

/** Reads `2G`, `2 GiB` or `2048M`. Every spelling of a unit is a power of two, as on the hypervisors. */
export function parseSizeMiB(size: string | number): number {
  const text = String(size).trim();
  if (/^\d+(\.\d+)?$/.test(text)) {
    throw new InvalidValue("a size needs a unit", `Write ${text}MiB or ${text}GiB, whichever you mean.`);
  }
  const [, amount, unit] = /^(\d+(?:\.\d+)?)\s*([MGT])I?B?$/.exec(text.toUpperCase()) ?? [];
  const mib = Number(amount) * (MIB_PER_UNIT[unit ?? ""] ?? NaN);
  if (Number.isNaN(mib)) throw new InvalidValue("not a size", "Write a number and a unit, such as 512MiB or 20GiB.");
  if (mib < 1 || mib > LARGEST_MIB) throw new InvalidValue("out of range", "Use a size from 1MiB to 1024TiB.");
  return Math.ceil(mib);
}

/** The largest unit that holds the size exactly. */
export function formatMiB(mib: number): string {
  return mib % 1024 === 0 && mib > 0 ? `${mib / 1024}GiB` : `${mib}MiB`;
}

/** A rounded size for progress and error messages. */
export function formatBytes(bytes: number): string {
  return bytes >= 1024 * MIB ? `${(bytes / 1024 / MIB).toFixed(1)} GiB` : `${Math.round(bytes / MIB)} MiB`;
}
