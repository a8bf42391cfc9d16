import { UserError } from "./errors";
import type { StackName } from "./names";
import { isRecord, stableJson } from "./objects";

const FORMAT = 1;

/** What we write on an object to say that it is ours. Without it we neither change nor delete the object. */
export interface OwnerMark extends StackName {
  /** The object's name in the stack. */
  readonly name: string;
  readonly deployment: string;
  /** Differs for each creation, so that the delete of an old resource spares its replacement. */
  readonly nonce: string;
  /** Machines only: the generation that the root disk was built for. */
  readonly generation?: number;
  /** Machines only: the guest's public host key, so that an interrupted create can still log in. */
  readonly hostKey?: string;
  /** Machines only: the guest was set up by someone else, and has no deploy key of this deployment. */
  readonly adopted?: boolean;
  /** Machines only: the disk that was adopted as the root. */
  readonly root?: string;
  /** Machines only: tells a VM whose UUID is not of our making from a copy of it. */
  readonly foreign?: { readonly uuid: string; readonly hostname: string };
  /** Machines only: its create has not ended, so the state may not know of it. Only then may a sweep remove it. */
  readonly provisional?: boolean;
  /** Machines only: set while the machine or its disks are being moved. */
  readonly move?: MoveMark;
}

/**
 * On the VM that a machine leaves: `leaving` while no other has been defined, and `left` from then on. On the new VM:
 * `arrived`, and `answered` until the old one has gone. Between pools: `relocating` while disks are copied, and
 * `relocated` until the originals have gone.
 */
export type MoveStage = "leaving" | "left" | "arrived" | "answered" | "relocating" | "relocated";

export interface MoveMark {
  readonly stage: MoveStage;
  /** The host at the other end. */
  readonly peer?: string;
  /** Between pools: the files that have been replaced by their copies, each with the name of its data disk. */
  readonly originals?: readonly { readonly path: string; readonly name?: string }[];
}

export function formatMark(mark: OwnerMark): string {
  return stableJson({ keelson: FORMAT, ...mark });
}

/** The mark in this text, or nothing if it holds none. */
export function parseMark(text: string | undefined): OwnerMark | undefined {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
  const { keelson, ...mark } = isRecord(parsed) ? parsed : {};
  if (typeof keelson !== "number") return undefined;
  if (keelson > FORMAT) throw new UserError(`its owner mark was written by a newer Keelson (format ${keelson})`);
  const whole = ["project", "stack", "name", "deployment", "nonce"].every((key) => typeof mark[key] === "string");
  return whole ? (mark as unknown as OwnerMark) : undefined;
}

/** Completes "it exists, and …". */
export function describeOwner(mark: OwnerMark | undefined): string {
  return mark
    ? `belongs to ${mark.name} of ${mark.project}/${mark.stack} (deployment ${mark.deployment})`
    : "was not made by Keelson";
}
