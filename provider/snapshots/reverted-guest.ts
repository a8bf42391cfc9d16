import { sameValue } from "../../core/objects";
import type { GuestSettings } from "../../core/resources/machine";
import type { GuestRecord } from "../../core/snapshots/survey";
import { GuestConvergence } from "../machines/converge-guest";
import type { VmPlan } from "../machines/driver";
import { driverFor } from "../machines/drivers";
import { settingsOf } from "../machines/guest-settings";
import type { Context } from "../plugin/context";
import { deployKeyDigest, type StoredMachine, type Subject } from "./machine";

/** What an old root disk holds, in the state's terms. */
export type GuestLag = Pick<StoredMachine, "guest" | "keyPending">;

/** Changes outputs of the machine in the state. One that is undefined goes. */
export type Remember = (outputs: Partial<StoredMachine>) => Promise<void>;

/** Nothing if the snapshot's guest holds what the state says of today's. */
export function lagAfterRevert(stored: StoredMachine, record: GuestRecord | undefined): GuestLag | undefined {
  const guest = record?.settings ?? (stored.adopted ? stored.guest : unknownSettings(stored.guest));
  const keyPending = record ? !stored.adopted && record.deployKey !== deployKeyDigest(stored) : stored.keyPending;
  if (sameValue(guest, stored.guest) && !keyPending === !stored.keyPending) return undefined;
  return { guest, keyPending: keyPending || undefined };
}

/** Settings that differ from any, so that each is applied again. */
function unknownSettings(now: GuestSettings): GuestSettings {
  return { ...now, network: "", disks: "", password: "unknown", sshKeys: [] };
}

/** Comes before the disks change, so that `up` brings the guest up to date if the revert does not get that far. */
export function rememberLag({ power, ready }: StoredMachine, lag: GuestLag, remember: Remember): Promise<void> {
  return remember({ ...lag, ready: ready && power === "off" });
}

/** Waits for a reverted guest, and gives it the keys, password, mounts and addresses that the stack has today. */
export async function catchUp(
  context: Context,
  { kind, stored }: Subject,
  plan: VmPlan,
  lag: GuestLag | undefined,
  remember: Remember,
): Promise<void> {
  const guest = new GuestConvergence(driverFor(kind), context, stored, { ...stored, ...lag }, () => plan);
  guest.booted = true;
  await guest.run(false);
  const { outputs } = guest;
  const isBehind = outputs.keyPending === true || !sameValue(outputs.guest, settingsOf(stored, plan));
  const now = { ...outputs, ready: stored.ready && !(lag && isBehind) };
  if (lag || !sameValue({ ...stored, ...now }, stored)) await remember(now);
}
