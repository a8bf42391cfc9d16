import { X509Certificate } from "node:crypto";

export const RENEW_DAYS = 60;
const DAY_MS = 24 * 3600 * 1000;

/** A controller's certificates. k0s issues them together, each time that it starts and at no other. */
export interface Certificates {
  /** In milliseconds since the epoch. */
  readonly expiresAt: number;
  /** The UTC date from which `up` restarts the controller. Empty if k0s would keep them, since its CA did not sign them. */
  readonly renewOn: string;
}

export function utcDate(time = Date.now()): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** Reads the base64 of a PEM certificate. One that lasts under half a year is renewed in the last third of its life. */
export function readCertificates(base64: string): Certificates {
  const { validFrom, validTo, issuer } = new X509Certificate(Buffer.from(base64, "base64"));
  const expiresAt = Date.parse(validTo);
  const margin = Math.min(RENEW_DAYS * DAY_MS, (expiresAt - Date.parse(validFrom)) / 3);
  return { expiresAt, renewOn: /^CN=kubernetes-ca$/m.test(issuer) ? utcDate(expiresAt - margin) : "" };
}

export function isDue(renewOn: string | undefined, today = utcDate()): boolean {
  return Boolean(renewOn && renewOn <= today);
}

/** Whole days, and below zero once the time has passed. */
export function daysUntil(time: number, now = Date.now()): number {
  return Math.floor((time - now) / DAY_MS);
}
