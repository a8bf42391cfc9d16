import { digestOf } from "../names";
import { isBlockPath } from "./block-pools";

// libvirt keeps no metadata on volumes, so their names are their owner marks. These formats are permanent.

export const SYSTEM_POOL_FOLDER = "/var/lib/libvirt/images/keelson";
export const SESSION_POOL_FOLDER = ".local/share/libvirt/keelson";

const MACHINE_VOLUME = /^keelson-([0-9a-f]+)-([a-z0-9-]+)\.(?:root-(\d+)\.qcow2|seed\.iso|console\.log(?:\.\d+)?)$/;
const DATA_VOLUME = /^keelson-[0-9a-f]+-([^.]+)\.data-(.+)\.(?:qcow2|raw)$/;

/** The volumes that live and die with a machine. */
export function machineVolumes(
  deployment: string,
  hostname: string,
  generation = 0,
): Record<"root" | "seed" | "console", string> {
  const prefix = `keelson-${deployment}-${hostname}`;
  return { root: `${prefix}.root-${generation}.qcow2`, seed: `${prefix}.seed.iso`, console: `${prefix}.console.log` };
}

/** Whose root disk, seed or console log this is. A data disk is never one, and only a root has a generation. */
export function machineOfVolume(
  name: string,
): { deployment: string; hostname: string; generation: number | undefined } | undefined {
  const [, deployment, hostname, root] = MACHINE_VOLUME.exec(name) ?? [];
  return deployment && hostname ? { deployment, hostname, generation: root ? Number(root) : undefined } : undefined;
}

/** `folder` is that of its pool. */
export function dataVolume(deployment: string, machine: string, disk: string, folder = ""): string {
  return `keelson-${deployment}-${machine}.data-${disk}.${isBlockPath(folder) ? "raw" : "qcow2"}`;
}

/** What a data disk is called in another pool. Its serial stays the same. */
export function movedVolume(volume: string, folder: string): string {
  return DATA_VOLUME.test(volume) ? volume.replace(/\w+$/, isBlockPath(folder) ? "raw" : "qcow2") : volume;
}

/** Whose data disk this is. */
export function diskOfVolume(volume: string): { machine: string; name: string } | undefined {
  const [, machine, name] = DATA_VOLUME.exec(volume) ?? [];
  return machine && name ? { machine, name } : undefined;
}

/** Where a root or data disk goes: in its named pool, or else in the host's own. */
export function diskFolder(placement: {
  readonly folder: string;
  readonly pool?: { readonly folder: string };
}): string {
  return (placement.pool ?? placement).folder;
}

/** The serial number by which a guest finds a data disk. virtio shows 20 characters. It is the same in any pool. */
export function diskSerial(volume: string): string {
  const asFile = DATA_VOLUME.test(volume) ? volume.replace(/\.raw$/, ".qcow2") : volume;
  return `keelson-${digestOf(asFile).slice(0, 12)}`;
}

/** Shared by every stack that uses the pool. */
export function baseVolume(digest: string): string {
  return `keelson-base-${digest.replace(/^\w+:/, "").slice(0, 32)}.img`;
}

export function isBaseVolume(name: string): boolean {
  return /^keelson-base-[0-9a-f]{32}\.img$/.test(name);
}

/** An empty volume that stands beside a base image until its upload is complete. */
export function partialMarker(base: string): string {
  return `${base}.partial`;
}

/**
 * An empty volume by which a deployment says something that must outlive a killed run: that one of its hosts uses
 * the pool, that it needs a base image, that a data disk is not to be retained, that it has let go of a file outside
 * the pools that is built on a volume, that it has left data disks in a pool that it no longer uses, or that a file is
 * the copy that a move is making.
 */
export interface Claim {
  readonly deployment: string;
  readonly kind: "pool" | "base" | "discard" | "needed" | "left" | "copy";
  /** A volume's name; or for `pool`, a digest of the host's name, and for `left`, of the folder. */
  readonly subject: string;
  /** Tells two claims on one subject apart. Hexadecimal. */
  readonly holder: string;
}

export function claimVolume({ deployment, kind, subject, holder }: Claim): string {
  return `keelson-${deployment}.${kind}.${holder}.${subject}.claim`;
}

export function parseClaim(name: string): Claim | undefined {
  const [, deployment, kind, holder, subject] =
    /^keelson-([0-9a-f]+)\.(pool|base|discard|needed|left|copy)\.([0-9a-f]+)\.(.+)\.claim$/.exec(name) ?? [];
  return deployment && holder && subject ? { deployment, kind: kind as Claim["kind"], subject, holder } : undefined;
}

/** Lies in the host's own pool, and says that the deployment has retained data disks in this folder. */
export function leftClaim(deployment: string, folder: string): string {
  return claimVolume({ deployment, kind: "left", subject: digestOf(folder).slice(0, 12), holder: "0" });
}
