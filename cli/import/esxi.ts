import pLimit from "p-limit";
import { UserError } from "../../core/errors";
import { onDatastore, splitPath, withoutSnapshot } from "../../core/esxi/paths";
import { describeVmx } from "../../core/import/esxi";
import type { FoundHost, FoundVm } from "../../core/import/found";
import { datastores } from "../../provider/esxi/datastores";
import { inspect, type Seen } from "../../provider/esxi/find";
import { allRegistered, type Registered } from "../../provider/esxi/inventory";
import { listPortGroups } from "../../provider/esxi/network-lists";
import type { Context } from "../../provider/plugin/context";
import { ConnectionError } from "../../provider/ssh/shell";

const VMS_AT_ONCE = 4;

/** Every registered VM. A port group with no VM may be the host's own, so none is offered by itself. */
export async function surveyEsxi(context: Context): Promise<FoundHost> {
  const [{ vms, unreadable }, stores, groups] = await Promise.all([
    allRegistered(context),
    datastores(context),
    listPortGroups(context),
  ]);
  const all = await pLimit(VMS_AT_ONCE).map(vms, async (vm) => ({ vm, seen: await read(context, vm) }));
  const spellingsOf = (path: string): string[] => {
    const { datastore, relative } = splitPath(path);
    const store = stores.find(({ name, uuid }) => [name, uuid].includes(datastore));
    return store ? [store.uuid, store.name].map((each) => onDatastore(each, relative)) : [path];
  };
  const holdersOf = (path: string): Registered[] => {
    const spellings = spellingsOf(path);
    const has = ({ disks }: Seen): boolean => disks.some((disk) => spellings.includes(withoutSnapshot(disk.path)));
    return all.flatMap(({ vm, seen }) => (typeof seen !== "string" && has(seen) ? vm : []));
  };

  const found = all.map(({ vm, seen }): FoundVm => {
    const identity = { vmName: vm.name, id: String(vm.id) };
    if (typeof seen === "string") return { ...identity, obstacle: seen, leftovers: [], needs: [] };
    const described = describeVmx({
      ...seen,
      ...identity,
      portGroups: groups.map(({ name }) => name),
      spellingsOf,
      sharersOf: (path) => holdersOf(path).flatMap((other) => (other === vm ? [] : other.name)),
    });
    const hasNamesake = vms.some((other) => other !== vm && other.name === vm.name);
    return hasNamesake ? { ...described, obstacle: "another VM has the same name. Rename one of them" } : described;
  });
  return { vms: found, networks: [], leftovers: unreadable.map((id) => `the VM ${id}, which the host cannot load`) };
}

/** The VM, or why it cannot be read. */
async function read(context: Context, vm: Registered): Promise<Seen | string> {
  if (vm.path === undefined) return "its datastore cannot be read";
  try {
    return (await inspect(context, vm.path, vm)) ?? `${vm.path} is gone`;
  } catch (error) {
    if (error instanceof ConnectionError || !(error instanceof UserError)) throw error;
    return error.message.replace(/\.$/, "");
  }
}
