import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../lab/support";

const ovf = `<Envelope xmlns="http://schemas.dmtf.org/ovf/envelope/1" xmlns:ovf="http://schemas.dmtf.org/ovf/envelope/1"
    xmlns:vmw="http://www.vmware.com/schema/ovf">
  <References><File ovf:href="disk 1.vmdk" ovf:id="file1"/></References>
  <DiskSection><Disk ovf:diskId="vmdisk1" ovf:fileRef="file1"/></DiskSection>
  <VirtualSystem><VirtualHardwareSection><vmw:Config vmw:key="firmware" vmw:value="efi"/></VirtualHardwareSection></VirtualSystem>
</Envelope>`;

/** A real 8 MiB image that starts with "disk in FORMAT", pinned as a stack would pin it. The OVA asks for EFI. */
export function tinyImage(format: "qcow2" | "vmdk" | "ova") {
  const cwd = scratch("image");
  writeFileSync(join(cwd, "raw"), `disk in ${format}`);
  truncateSync(join(cwd, "raw"), 8 << 20);
  const output = format === "qcow2" ? ["qcow2"] : ["vmdk", "-o", "subformat=streamOptimized"];
  execFileSync(
    "qemu-img",
    ["convert", "-f", "raw", "-O", ...output, "raw", format === "ova" ? "disk 1.vmdk" : "image"],
    { cwd },
  );
  if (format === "ova") {
    writeFileSync(join(cwd, "vm.ovf"), ovf);
    execFileSync("tar", ["--format=ustar", "-cf", "image", "vm.ovf", "disk 1.vmdk"], { cwd });
  }
  return pinned(join(cwd, "image"));
}

export function pinned(file: string) {
  return {
    source: { kind: "file", file },
    digest: `sha256:${createHash("sha256").update(readFileSync(file)).digest("hex")}`,
  };
}
