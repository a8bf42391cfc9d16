import { posix } from "node:path";
import { isOwnFolder, stemOf, withoutSnapshot } from "../../core/esxi/paths";
import type { Seen } from "./find";
import { isPartOf } from "./vmdk";

/** What ESXi keeps beside a VMX, after the VMX's own name. */
const COMPANIONS =
  /^(\.(vmx|vmx~|vmx\.lck|vmx\.part|vmxf|vmsd|nvram|nvram\.part)|(-\w+)?\.(vswp|vmss|vmem|vmsn|hlog|scoreboard)|-aux\.xml)$/;
const LOGS = /^(vmware(-\d+)?\.log|vmx-.*\.vswp|vmmcores.*|vmx-zdump\.\d+|.*\.scoreboard)$/;

function suffixOf(vmxFile: string, name: string): string {
  const stem = posix.basename(stemOf(vmxFile));
  return name.startsWith(stem) ? name.slice(stem.length) : "";
}

/** Whether a file beside the VMX is part of a root disk: one that we built, or the one that an adopted VM came with. */
export function isRootDiskFile(vmxFile: string, seen: Seen | undefined, name: string): boolean {
  if (/^-root-\d+(-\d{6})?(-\w+)?\.vmdk$/.test(suffixOf(vmxFile, name))) return true;
  const root = isOwnFolder(vmxFile) ? undefined : seen?.root?.path;
  return root !== undefined && posix.dirname(root) === posix.dirname(vmxFile) && isPartOf(withoutSnapshot(root), name);
}

/** Whether a file beside the VMX records the VM's snapshots. They go with the root disk that they were taken of. */
export function isSnapshotFile(vmxFile: string, name: string): boolean {
  return /^(\.vmsd|-Snapshot\d+\.(vmsn|vmem))$/.test(suffixOf(vmxFile, name));
}

/** Whether a file beside the VMX goes when the VM does. Anything else, such as a disk added by hand, stays. */
export function isVmFile(vmxFile: string, seen: Seen | undefined, name: string): boolean {
  return (
    isRootDiskFile(vmxFile, seen, name) ||
    COMPANIONS.test(suffixOf(vmxFile, name)) ||
    LOGS.test(name) ||
    name === seen?.vmx.get("nvram")
  );
}
