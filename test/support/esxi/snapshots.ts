import { execFileSync } from "node:child_process";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import type { Result } from "./jail";
import { settings, vmxLines, type HostState, type Vm } from "./state";
import { fault } from "./vim-output";
import { describeDisk, extentOf } from "./vmkfstools";

/**
 * ESXi's own snapshots, in one line of descent, and with no revert. Each sends the VM's writes to a new delta beside
 * every disk that is not independent, and the disks beneath can then be read. A delta here starts as a copy of its
 * parent, so its one file holds what a real chain would give.
 */
export interface NativeSnapshot {
  readonly id: number;
  readonly name: string;
  readonly description: string;
  readonly wasOn: boolean;
  readonly quiesced: boolean;
  /** Each disk as it was, to the delta that was put on it. */
  readonly deltas: Record<string, string>;
}

const listFile = (vm: Vm) => vm.path.replace(/\.vmx$/, ".vmsd");
const stateFile = (vm: Vm, id: number) => vm.path.replace(/\.vmx$/, `-Snapshot${id}.vmsn`);

/** They lie beside the VMX, and so outlast a registration. The files have the real names, but not the real formats. */
export function nativeSnapshotsOf(host: HostState, vm: Vm): NativeSnapshot[] {
  return host.exists(listFile(vm)) ? JSON.parse(host.read(listFile(vm))) : [];
}

function store(host: HostState, vm: Vm, snapshots: NativeSnapshot[]) {
  writeFileSync(host.jail.path(listFile(vm)), JSON.stringify(snapshots));
}

function tree(heading: string, snapshots: NativeSnapshot[]): Result {
  const lines = snapshots.flatMap(({ id, name, description, wasOn }, depth) => [
    `${"--".repeat(depth)}|-${depth === 0 ? "ROOT" : "CHILD"}`,
    ...[
      `Name        : ${name}`,
      `Id        : ${id}`,
      `Desciption  : ${description}`,
      "Created On  : 1/31/2027 18:45:2",
      `State       : powered ${wasOn ? "on" : "off"}`,
    ].map((field) => `${"--".repeat(depth + 1)}Snapshot ${field}`),
  ]);
  return { code: 0, stdout: `${[heading, ...lines].join("\n")}\n` };
}

/** The keys that name each attached disk, with its descriptor. */
function slotsOf(host: HostState, vm: Vm) {
  return Object.entries(settings(vm.loaded))
    .map(([key, file]) => ({ key, file, disk: host.canonical(posix.resolve(posix.dirname(vm.path), file)) }))
    .filter(({ key, disk }) => key.endsWith(".filename") && host.disksOf(vm).includes(disk));
}

/** The VMX keeps its way of naming the folder. */
function repoint(host: HostState, vm: Vm, from: string, to: string) {
  for (const { key, file } of slotsOf(host, vm).filter(({ disk }) => disk === from)) {
    const named = posix.join(posix.dirname(file), posix.basename(to));
    vm.loaded = vm.loaded.replace(/^(\S+?)\s*=.*\n/gm, (line, spelt: string) =>
      spelt.toLowerCase() === key ? vmxLines({ [spelt]: named }) : line,
    );
  }
  writeFileSync(host.jail.path(vm.path), vm.loaded);
}

function addDelta(host: HostState, disk: string) {
  const stem = disk.replace(/(-0\d{5})?\.vmdk$/i, "");
  const names = Array.from({ length: 255 }, (_, index) => `${stem}-${String(index + 1).padStart(6, "0")}.vmdk`);
  const delta = names.find((name) => !host.exists(name))!;
  const data = [extentOf(host, disk), delta.replace(/\.vmdk$/, "-sesparse.vmdk")];
  execFileSync("cp", ["--sparse=always", ...data.map((path) => host.jail.path(path))]);
  describeDisk(host, delta, posix.basename(disk));
  return delta;
}

function create(host: HostState, vm: Vm, [name = "", description = "", _memory, quiesce]: string[]): Result {
  const [config, wasOn] = [settings(vm.loaded), vm.power === "Powered on"];
  const slots = slotsOf(host, vm).filter(({ key }) => !config[key.replace("filename", "mode")]?.startsWith("indep"));
  const quiesced = wasOn && ["1", "true"].includes(quiesce ?? "");
  const isImpossible =
    slots.some(({ disk }) => !host.exists(disk)) ||
    (wasOn && config["pcipassthru0.present"] === "TRUE") ||
    (quiesced && host.quirks.noTools);
  if (isImpossible) {
    return {
      code: host.quirks.faultsExitZero ? 0 : 1,
      stdout: "Create Snapshot:\n",
      stderr: "Create snapshot failed\n",
    };
  }
  const earlier = nativeSnapshotsOf(host, vm);
  const id = Math.max(0, ...earlier.map((each) => each.id)) + 1;
  const deltas = Object.fromEntries(slots.map(({ disk }) => [disk, addDelta(host, disk)]));
  for (const [disk, delta] of Object.entries(deltas)) repoint(host, vm, disk, delta);
  writeFileSync(host.jail.path(stateFile(vm, id)), "");
  store(host, vm, [...earlier, { id, name, description, wasOn, quiesced, deltas }]);
  return { code: 0, stdout: "Create Snapshot:\n" };
}

/** Each delta is merged into its parent, which takes its place beneath the next snapshot or in the VM. */
function remove(host: HostState, vm: Vm, [id]: string[]): Result {
  const all = nativeSnapshotsOf(host, vm);
  const gone = all.find((each) => String(each.id) === id);
  if (!gone) return { code: 1, stdout: fault("vim.fault.NotFound", "The object or item could not be found.") };
  const rest = all.filter((each) => each !== gone);
  for (const [disk, delta] of Object.entries(gone.deltas).filter((pair) => pair.every((path) => host.exists(path)))) {
    repoint(host, vm, delta, disk);
    renameSync(host.jail.path(extentOf(host, delta)), host.jail.path(extentOf(host, disk)));
    rmSync(host.jail.path(delta));
    for (const { deltas } of rest.filter((each) => delta in each.deltas)) {
      describeDisk(host, (deltas[disk] = deltas[delta]!), posix.basename(disk));
      Reflect.deleteProperty(deltas, delta);
    }
  }
  rmSync(host.jail.path(stateFile(vm, gone.id)), { force: true });
  store(host, vm, rest);
  return tree("Remove Snapshot:", rest);
}

export const snapshotCommands: Record<string, (host: HostState, vm: Vm, args: string[]) => Result> = {
  "snapshot.get": (host, vm) => tree("Get Snapshot:", nativeSnapshotsOf(host, vm)),
  "snapshot.create": create,
  "snapshot.remove": remove,
};
