import { parseLibvirtUri } from "../../core/connection";
import { SESSION_POOL_FOLDER, SYSTEM_POOL_FOLDER } from "../../core/libvirt/volumes";
import { nameOnHost } from "../../core/names";
import { required } from "../../core/objects";
import { formatBytes, MIB } from "../../core/sizes";
import { acceleratorFor, hostFacts } from "../../provider/libvirt/host-facts";
import { perHost } from "../../provider/per-host";
import { fieldOf, lines, retryListing, Virsh } from "../../provider/libvirt/virsh";
import { forHost, type ResolvedVm, virtualMachines } from "../../stack/model";
import { connectionOf } from "../../stack/resolve/hosts";
import { type Check, failure, type Outcome, warning } from "./check";
import type { Examination } from "./examination";
import { hardwareChecks } from "./kvm-hardware";
import type { KvmHost } from "./kvm-host";
import { wiringChecks } from "./kvm-networks";
import { passthroughChecks } from "./kvm-passthrough";
import { bytesIn, freeBytesIn, kvmPoolChecks } from "./pools";
import { afterLogin } from "./ssh";

/** Less than this does not hold a base image and a first boot. */
const LEAST_FREE_BYTES = 1024 * MIB;

export function kvmChecks(examination: Examination): Check[] {
  const { stack, hosts } = examination;
  return Object.entries(stack.hosts).flatMap(([name, spec]) => {
    if (spec.kind !== "kvm" || spec.lost || spec.maintenance) return [];
    const machines = virtualMachines(stack).filter((machine) => machine.host === name);
    const host = { name, spec, stack, machines, context: hosts.context(connectionOf(name, spec)) };
    const subject = `host ${name}`;
    const check = (name: string, test: (host: KvmHost) => Promise<string | Outcome>, fix: string): Check => ({
      subject,
      name,
      fix,
      stops: "first",
      run: () => test(host),
    });
    const next = [
      check("pools", listPools, driverFix("storage", "libvirt-daemon-driver-storage-core")),
      check("networks", listNetworks, driverFix("network", "libvirt-daemon-driver-network")),
      check("acceleration", checkAcceleration, "Install QEMU there, or remove emulate: false."),
      check("bridges", checkBridges, "Check that `ip link` works there."),
      ...wiringChecks(name, stack, machines, host.context),
      check("memory", checkFreeMemory, "Check that `virsh nodememstats` works there."),
      check("disk", checkPoolSpace, "Check that the login user can run `df` on the pool's folder."),
      ...kvmPoolChecks(host, spec.pools, async () => machinesWithoutVm((await domainNames(host.context)).all, host)),
      ...passthroughChecks(host),
      ...hardwareChecks(host),
    ];
    const fix = "Install libvirt and QEMU there, start libvirtd, and add the login user to the libvirt group.";
    const libvirt = {
      subject,
      name: "libvirt",
      fix,
      run: () => checkLibvirtAccess(host),
      next: machines.length > 0 ? next : [],
    };
    return afterLogin(subject, connectionOf(name, spec), [libvirt], examination);
  });
}

/** virsh connects for reading and writing, which takes the same rights as a change does. */
async function checkLibvirtAccess({ context, spec }: KvmHost): Promise<string> {
  const version = /libvirt (\S+)/.exec(await new Virsh(context).run(["version"]))?.[1];
  return `version ${version ?? "unknown"}, with full rights on ${parseLibvirtUri(spec.uri).local}`;
}

function driverFix(driver: string, redHatPackage: string): string {
  return (
    `Install libvirt's ${driver} driver there: libvirt-daemon-driver-${driver} on Debian 13, ${redHatPackage} on ` +
    `Fedora and the RHEL family. Then restart libvirtd, or start virt${driver}d.socket where that is used. ` +
    "A user's session restarts by itself after two idle minutes."
  );
}

const listPools = (host: KvmHost): Promise<string> => namesListedBy("pool-list", host);
/** Even a stack with no network of its own needs the driver: `down` looks for networks that a killed run left. */
const listNetworks = (host: KvmHost): Promise<string> => namesListedBy("net-list", host);

async function namesListedBy(command: string, { context }: KvmHost): Promise<string> {
  return lines(await retryListing(() => new Virsh(context).run([command, "--all", "--name"]))).join(", ") || "none yet";
}

async function checkAcceleration({ context, spec, machines }: KvmHost): Promise<string | Outcome> {
  const facts = await hostFacts(context);
  const used = [...new Set(machines.map(({ arch }) => arch))];
  const emulated = used.filter((arch) => acceleratorFor(facts, arch, spec.emulate) === "qemu");
  if (emulated.length === 0) return `${used.join(" and ")} guests run at full speed`;
  const detail = `${emulated.join(" and ")} guests are emulated`;
  if (spec.emulate) return `${detail}, as asked`;
  return warning(
    `${detail}, which is slow`,
    "Turn on virtualisation in the firmware, or nested virtualisation, and add the user to the kvm group. " +
      "Or set emulate: true.",
  );
}

async function checkBridges({ name, context, stack, machines }: KvmHost): Promise<string | Outcome> {
  const networks = machines.flatMap(({ nics }) => nics.map(({ network }) => required(stack.networks, network)));
  const wanted = [...new Set(networks.flatMap(({ bridge }) => forHost(bridge, name) ?? []))];
  const present = (await hostFacts(context)).bridges;
  const missing = wanted.filter((bridge) => !present.includes(bridge));
  if (missing.length === 0) return wanted.join(", ") || "none is needed";
  return failure(
    `there is no ${missing.join(", ")}. The host has: ${present.join(", ") || "none"}`,
    "Make the bridge on the host, correct the network's `bridge`, or use mode: nat.",
  );
}

const domainNames = perHost(async (context) => {
  const [running, all] = await new Virsh(context).query(["list", "--name"], ["list", "--all", "--name"]);
  return { running: lines(running), all: lines(all) };
});

function machinesWithoutVm(vmNames: readonly string[], { stack, machines }: KvmHost): ResolvedVm[] {
  const namesOf = ({ name, renamedFrom = name, adopt = "" }: ResolvedVm): string[] => [
    nameOnHost(stack, name),
    nameOnHost(stack, renamedFrom),
    adopt,
  ];
  return machines.filter((machine) => !namesOf(machine).some((name) => vmNames.includes(name)));
}

async function checkFreeMemory(host: KvmHost): Promise<string | Outcome> {
  const [stats, { running }] = await Promise.all([
    new Virsh(host.context).ask(["nodememstats"]),
    domainNames(host.context),
  ]);
  if (stats === undefined) return "libvirt does not tell it on this system";
  const bytes = (field: string): number => parseInt(fieldOf(stats.replace(/ +:/g, ":"), field) ?? "0") * 1024;
  const free = bytes("free") + bytes("buffers") + bytes("cached");
  const starting = machinesWithoutVm(running, host).filter(({ power }) => power === "on");
  const wanted = starting.reduce((sum, { memoryMiB }) => sum + memoryMiB * MIB, 0);
  const fix = "Give the machines less `memory`, move some to another host, or stop other guests.";
  const giant = starting.find(({ memoryMiB }) => memoryMiB * MIB > bytes("total"));
  if (giant) return failure(`${giant.name} alone needs more than the host's ${formatBytes(bytes("total"))}`, fix);
  const detail = `${formatBytes(free)} free, and ${formatBytes(wanted)} for the machines still to start`;
  return wanted > free ? warning(detail, fix) : detail;
}

async function checkPoolSpace(host: KvmHost): Promise<string | Outcome> {
  const { context, spec } = host;
  const [{ home }, { all }] = await Promise.all([hostFacts(context), domainNames(context)]);
  const usual = parseLibvirtUri(spec.uri).scope === "system" ? SYSTEM_POOL_FOLDER : `${home}/${SESSION_POOL_FOLDER}`;
  const folder = spec.pool.path ?? usual;
  const [free, wanted] = [await freeBytesIn(context, folder), bytesIn(machinesWithoutVm(all, host))];
  const detail = `${formatBytes(free)} free in ${folder}, and new disks can grow to ${formatBytes(wanted)}`;
  if (wanted <= free) return detail;
  const fix = "Free some space, give the machines a smaller `disk`, or set the host's pool.path to a larger one.";
  return free < LEAST_FREE_BYTES ? failure(detail, fix) : warning(detail, fix);
}
