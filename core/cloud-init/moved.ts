/** What lets a guest from ESXi go on under KVM as the same machine. */
import { gunzipSync } from "node:zlib";
import { parse } from "yaml";
import { UserError } from "../errors";
import { KEEP_CONFIG } from "../esxi/guestinfo";
import type { Vmx } from "../esxi/vmx";
import { isRecord } from "../objects";
import { script, shellCommand } from "../quoting";
import { readMime, writeMime } from "./mime";
import type { Seed } from "./seed";

/** A data disk's path under /dev/disk/by-id, on ESXi and on KVM. */
export interface RenamedDisk {
  readonly from: string;
  readonly to: string;
}

/** What cloud-init leaves in place of user data that it has read. */
const REDACTED = "---";

const KEEP_DISK_NAMES = `rules=/etc/udev/rules.d/70-keelson-moved-disks.rules
[ "$(cat $rules 2>/dev/null)" != "$1" ] || exit 0
mkdir -p /etc/udev/rules.d && printf '%s\\n' "$1" >$rules || exit
udevadm control --reload && udevadm trigger --subsystem-match=block && udevadm settle --timeout=30
true`;

/** Has udev give each disk and its partitions their old paths too, which the guest's scripts and mounts may name. */
export function keepDiskNames(disks: readonly RenamedDisk[]): string[] {
  const rules = disks.flatMap(({ from, to }) => {
    const [, link] = /^\/dev\/([\w/.-]+)$/.exec(from) ?? [];
    const [, serial] = /\/virtio-([\w.-]+)$/.exec(to) ?? [];
    if (!link || !serial) throw new UserError(`the guest cannot be told that ${from} is now ${to}`);
    const match = `KERNEL=="vd*", ENV{ID_SERIAL}=="${serial}"`;
    return [
      `${match}, ENV{DEVTYPE}=="disk", SYMLINK+="${link}"`,
      `${match}, ENV{DEVTYPE}=="partition", SYMLINK+="${link}-part%n"`,
    ];
  });
  return script(KEEP_DISK_NAMES, rules.join("\n"));
}

/**
 * The seed that says what the VMX's guestinfo said. The instance id is the same, so cloud-init runs no first boot, and
 * the host key and network stay. It is right too for a guest that has never booted.
 */
export function movedSeed(vmx: Vmx, disks: readonly RenamedDisk[]): Seed {
  const metadata: unknown = parse(guestinfoText(vmx, "metadata"), { version: "1.1" });
  if (!isRecord(metadata) || !metadata["instance-id"]) {
    throw new UserError("its VMX has lost guestinfo.metadata, so cloud-init would take it for a new machine");
  }
  const { network, redact, ...metaData } = metadata;
  const userData = guestinfoText(vmx, "userdata");
  const hook = {
    type: "text/cloud-boothook",
    headers: { "content-disposition": 'attachment; filename="keelson-disk-names"' },
    body: Buffer.from(`#!/bin/sh\n${shellCommand(keepDiskNames(disks))}\n`),
  };
  return {
    metaData,
    networkConfig: isRecord(network) ? network : { config: "disabled" },
    userData: userData.trim() === REDACTED ? "" : userData,
    vendorData: writeMime([...readMime(KEEP_CONFIG), hook]),
  };
}

function guestinfoText(vmx: Vmx, name: string): string {
  const [value = "", encoding = ""] = [vmx.get(`guestinfo.${name}`), vmx.get(`guestinfo.${name}.encoding`)];
  if (value.trim() === REDACTED || !/^(gzip\+)?base64$/.test(encoding)) return value;
  const bytes = Buffer.from(value, "base64");
  return (encoding === "base64" ? bytes : gunzipSync(bytes)).toString();
}
