import { baseVmPath } from "../../core/esxi/paths";
import { required } from "../../core/objects";
import { formatBytes, formatMiB, MIB } from "../../core/sizes";
import { openBase } from "../../provider/esxi/base";
import { datastore } from "../../provider/esxi/datastores";
import { listPortGroups } from "../../provider/esxi/network-lists";
import type { Context } from "../../provider/plugin/context";
import { type ResolvedVm, type Stack, virtualMachines } from "../../stack/model";
import { portGroupOf, switchOf } from "../../stack/resolve/esxi";
import { connectionOf } from "../../stack/resolve/hosts";
import { type Check, failure, type Outcome } from "./check";
import type { Examination } from "./examination";
import { namedPoolOf } from "./pools";
import { afterLogin } from "./ssh";

export function esxiChecks(examination: Examination): Check[] {
  const { stack, hosts } = examination;
  return Object.entries(stack.hosts).flatMap(([name, spec]) => {
    if (spec.kind !== "esxi" || spec.lost || spec.maintenance) return [];
    const store = spec.datastore;
    const [subject, connection] = [`host ${name}`, connectionOf(name, spec)];
    const context = hosts.context(connection);
    const machines = virtualMachines(stack).filter((machine) => machine.host === name);
    const rootedIn = (pool: string | undefined): ResolvedVm[] =>
      machines.filter((machine) => !machine.adopt && namedPoolOf(machine, machine.pool) === pool);
    const bases = new Set(machines.flatMap(({ image }) => stack.images[image]?.vm ?? []));
    const checks: Check[] = [
      {
        subject,
        name: "datastore",
        stops: "first",
        fix: "Set `datastore` to one that the host has. If the host does not answer, check that hostd runs.",
        run: () => checkDatastoreSpace(context, store, rootedIn(undefined)),
      },
      ...Object.entries(spec.pools ?? {}).map(([pool, source]): Check => ({
        subject,
        name: `pool ${pool}`,
        stops: "first",
        fix: "Set the pool's `name` to a datastore that the host has.",
        run: () => checkDatastoreSpace(context, source.name, rootedIn(pool)),
      })),
      ...[...bases].map((vm): Check => ({
        subject,
        name: "base VM",
        stops: "first",
        fix: "Set the image's `vm` to a powered-off VM with one disk, or use `build: debian`.",
        run: () =>
          checkBaseVm(
            context,
            vm,
            machines.filter(({ image }) => stack.images[image]?.vm === vm),
          ),
      })),
      {
        subject,
        name: "port groups",
        stops: "first",
        fix: "Check that `esxcli network vswitch standard portgroup list` works there.",
        run: () => checkPortGroups(context, existingPortGroups(stack, name, machines)),
      },
    ];
    return afterLogin(subject, connection, checks, examination);
  });
}

/** A running VM keeps a swap file as large as its memory, so less than that holds no machine. */
async function checkDatastoreSpace(
  context: Context,
  name: string,
  machines: readonly ResolvedVm[],
): Promise<string | Outcome> {
  const { freeBytes } = await datastore(context, name);
  const detail = `${name} has ${formatBytes(freeBytes)} free`;
  const unfit = machines.find(({ memoryMiB }) => memoryMiB * MIB > freeBytes);
  if (!unfit) return detail;
  return failure(`${detail}, less than the swap file of ${unfit.name}`, "Free some space, or use another datastore.");
}

async function checkBaseVm(context: Context, vm: string, clones: readonly ResolvedVm[]): Promise<string | Outcome> {
  const { sizeMiB } = (await openBase(context, baseVmPath(vm))).disk;
  const size = formatMiB(Math.ceil(sizeMiB));
  const small = clones.filter(({ diskMiB }) => diskMiB < sizeMiB).map(({ name }) => name);
  if (small.length === 0) return `${vm} is off, with one disk of ${size}`;
  return failure(
    `${vm} has a disk of ${size}, and a copy cannot shrink`,
    `Give ${small.join(", ")} a disk of ${size}.`,
  );
}

function existingPortGroups(stack: Stack, host: string, machines: readonly ResolvedVm[]): string[] {
  const used = new Set(machines.flatMap(({ nics }) => nics.map(({ network }) => network)));
  return [...used].flatMap((name) => {
    const network = required(stack.networks, name);
    return switchOf(stack, name, network) ? [] : (portGroupOf(stack, name, network, host) ?? []);
  });
}

async function checkPortGroups(context: Context, wanted: readonly string[]): Promise<string | Outcome> {
  if (wanted.length === 0) return "none is needed";
  const present = (await listPortGroups(context)).map(({ name }) => name);
  const missing = wanted.filter((name) => !present.includes(name));
  if (missing.length === 0) return wanted.join(", ");
  return failure(
    `there is no ${missing.join(", ")}. The host has: ${present.join(", ")}`,
    "Correct the network's `portGroup`, or give it a `vswitch` so that Keelson makes it.",
  );
}
