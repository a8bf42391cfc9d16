import { machineUuid } from "../names";
import { isRecord, parseJson, stableJson } from "../objects";
import type { SnapshotSurvey } from "../snapshots/survey";
import { append, attributeAt, type Element, remove, select, type Tag, tag, textAt } from "../xml";

const NAMESPACE = "urn:keelson:snapshots";
const ELEMENT = "keelson-snapshots:guests";

type Records = SnapshotSurvey["records"];

/** They lie in the domain's `<metadata>`, which a rebuild drops together with the root disk that they describe. */
export function recordsOf(definition: Element): Records {
  const stored = parseJson(textAt(definition, `metadata/${ELEMENT}`));
  return isRecord(stored) && stored.keelson === 1 && isRecord(stored.guests) ? (stored.guests as Records) : {};
}

export function setRecords(definition: Element, guests: Records): void {
  const metadata = select(definition, "metadata")[0] ?? append(definition, tag("metadata"));
  remove(select(metadata, ELEMENT));
  if (Object.keys(guests).length === 0) return;
  append(metadata, tag(ELEMENT, { "xmlns:keelson-snapshots": NAMESPACE }, stableJson({ keelson: 1, guests })));
}

export interface HelperDisk {
  readonly target: string;
  readonly bus: string | undefined;
  readonly path: string;
}

/** The same for each use, so that a helper which a power cut has left can be found. */
export function helperOf(vmUuid: string): { name: string; uuid: string } {
  return { name: `keelson-snapshot-${vmUuid}`, uuid: machineUuid("snapshot helper", vmUuid) };
}

/**
 * A domain with some of a VM's disks and nothing else. It never starts: libvirt runs `qemu-img snapshot` on the files
 * of a stopped domain. On the VM itself, libvirt 9 would refuse UEFI, and a revert would bring back an old definition.
 */
export function helperDomain(vm: Element, disks: readonly HelperDisk[]): Tag {
  const { name, uuid } = helperOf(textAt(vm, "uuid") ?? "");
  const [arch, machine] = [attributeAt(vm, "os/type", "arch"), attributeAt(vm, "os/type", "machine")];
  const emulator = textAt(vm, "devices/emulator");
  const diskTags = disks.map(({ target, bus, path }) =>
    tag(
      "disk",
      { type: "file", device: "disk" },
      tag("driver", { name: "qemu", type: "qcow2" }),
      tag("source", { file: path }),
      tag("target", { dev: target, bus }),
    ),
  );
  return tag(
    "domain",
    { type: vm.getAttribute("type") ?? "qemu" },
    tag("name", {}, name),
    tag("uuid", {}, uuid),
    tag(
      "description",
      {},
      "Keelson makes this for a moment, to work on snapshots. Never start it. It may be undefined.",
    ),
    tag("memory", { unit: "MiB" }, "64"),
    tag("os", {}, tag("type", { arch, machine }, "hvm")),
    tag("devices", {}, emulator !== undefined && tag("emulator", {}, emulator), ...diskTags),
  );
}

/** Tells libvirt of a snapshot that the helper's disks already hold. */
export function helperSnapshot(vm: Element, disks: readonly HelperDisk[], name: string): Tag {
  return tag(
    "domainsnapshot",
    {},
    tag("name", {}, name),
    tag("state", {}, "shutoff"),
    tag("creationTime", {}, "1"),
    tag("memory", { snapshot: "no" }),
    tag("disks", {}, ...disks.map(({ target }) => tag("disk", { name: target, snapshot: "internal" }))),
    helperDomain(vm, disks),
  );
}
