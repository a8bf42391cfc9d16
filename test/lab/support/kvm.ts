import assert from "node:assert/strict";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digestOf, type FileServer } from "./file-server";
import { debian } from "./installers";
import { local } from "./process";
import type { Update } from "./project";
import { scratch } from "./scratch";
import type { Server } from "./server";

export const POOL = "/var/lib/libvirt/images/keelson";

/** A boot sector that polls the ACPI status port, and powers off when the button is pressed. */
const OBEYS_POWER_BUTTON = "fbba0206b80001eff4ba0006edf6c40174f6ba0406b80020eff4ebfd";
export const bootSector = Buffer.from(`${OBEYS_POWER_BUTTON.padEnd(1020, "0")}55aa`, "hex");

/** An image that boots at once, and does nothing but shut down when asked. `fill` MiB of it hold data. */
export async function blankImage(sizeMiB = 16, fill = 0) {
  await debian(["qemu-utils"]);
  const [file, raw] = ["blank.qcow2", "blank.raw"].map((name) => join(scratch("image"), name)) as [string, string];
  writeFileSync(raw, bootSector);
  truncateSync(raw, sizeMiB * 2 ** 20);
  await local.run(["qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, file]);
  if (fill) await local.run(["qemu-io", "-c", `write -q -P 7 1M ${fill}M`, file]);
  return file;
}

/** Serves an image beside its checksums, as distributions do, and gives its entry for `keelson:images`. */
export async function serveImage(files: FileServer, file: string) {
  const checksums = files.put("images/SHA256SUMS", `${await digestOf(file)} *cloud.qcow2\n`);
  return { url: files.link("images/cloud.qcow2", file), checksums };
}

/** A stack of machines on `lan` that are not waited for. Each entry of `machines` adds to that. */
export function blankStack(server: Server, file: string, machines: Record<string, object>): any {
  const base = { cpus: 1, memory: "64MiB", disk: "1GiB", wait: false, networks: ["lan"] };
  return {
    "keelson:hosts": { rack: { kind: "kvm", uri: server.uri } },
    "keelson:images": { blank: { file } },
    "keelson:networks": { lan: { mode: "existing", bridge: "br0" } },
    "keelson:machines": Object.fromEntries(Object.entries(machines).map(([name, own]) => [name, { ...base, ...own }])),
  };
}

/** All that libvirt has on a server, read as root and not through our code. */
export async function holdings(server: Server) {
  const lines = async (command: string) => (await server.run(command)).split("\n").filter(Boolean).sort();
  const [domains, pools, networks, files] = await Promise.all([
    lines("virsh -q list --all --name"),
    lines("virsh -q pool-list --all --name | sed 's/ *$//'"),
    lines("virsh -q net-list --all --name"),
    lines(
      "find /var/lib/libvirt/images /var/lib/libvirt/qemu/nvram /var/lib/libvirt/lab-pool /srv 2>/dev/null || true",
    ),
  ]);
  return { domains, pools, networks, files };
}

/** Asserts that a run failed with one message about a resource, and returns it. */
export function theOneError(update: Update) {
  assert.notEqual(update.code, 0, update.output);
  const errors = update.errors.filter((error) => !/^(update|preview|refresh) failed\s*$/.test(error));
  assert.equal(errors.length, 1, update.output);
  assert.doesNotMatch(errors[0]!, /\n\s+at /);
  return errors[0]!;
}

/** The steps of a run that change something, as `op type name`, with our own prefix left off. */
export function stepsOf(update: Update) {
  return update.changed.map(({ op, type, name }) => `${op} ${type.replace(/^.*:/, "")} ${name}`).sort();
}
