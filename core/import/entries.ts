/** Turns what was found on hosts into entries of a stack file. */
import { sameValue } from "../objects";
import { formatMiB } from "../sizes";
import type { FoundHardware, FoundNic, Wiring } from "./found";
import { FreeNames, nameLike } from "./names";

/** What the stack has already. */
export interface Taken {
  readonly machines: readonly string[];
  readonly networks: readonly string[];
  readonly macs: readonly string[];
  /** The networks that a machine on this host could join, with nothing made for it. */
  wiringsOn(host: string): readonly (readonly [name: string, Wiring])[];
}

export interface Newcomer {
  readonly host: string;
  readonly vmName: string;
  readonly hardware: FoundHardware;
}

export class Entries {
  readonly machines = new Map<string, Record<string, unknown>>();
  readonly networks = new Map<string, Wiring>();
  private readonly machineNames: FreeNames;
  private readonly networkNames: FreeNames;
  private readonly macs: Set<string>;

  constructor(private readonly taken: Taken) {
    this.machineNames = new FreeNames("vm", taken.machines);
    this.networkNames = new FreeNames("network", taken.networks);
    this.macs = new Set(taken.macs);
  }

  /** Gives each with its machine's name, and the NICs that it had to leave out. A valid name stays with its VM. */
  addMachines<Vm extends Newcomer>(vms: readonly Vm[]): (Vm & { name: string; leftovers: string[] })[] {
    const isRenamed = ({ vmName }: Newcomer): number => Number(nameLike(vmName, "vm") !== vmName);
    return vms
      .toSorted((a, b) => isRenamed(a) - isRenamed(b) || a.vmName.localeCompare(b.vmName, "en", { numeric: true }))
      .map((vm) => ({ ...vm, name: this.machineNames.take(vm.vmName) }))
      .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))
      .map((vm) => ({ ...vm, leftovers: this.addMachine(vm.name, vm) }));
  }

  /** The name of a network with this wiring, other than those in `used`. It is added if there is none. */
  network(host: string, wiring: Wiring, used: readonly string[] = []): string {
    const fitting = [...this.taken.wiringsOn(host), ...this.networks].find(
      ([name, other]) => !used.includes(name) && sameValue(other, wiring),
    );
    if (fitting) return fitting[0];
    const { bridge, vlan, libvirtNetwork, portGroup } = wiring;
    const name = this.networkNames.take(libvirtNetwork ?? portGroup ?? `${bridge}${vlan ? `-vlan-${vlan}` : ""}`);
    this.networks.set(name, wiring);
    return name;
  }

  private addMachine(name: string, { host, vmName, hardware }: Newcomer): string[] {
    const { cpus, memoryMiB, diskMiB, arch, firmware, power, autostart, hasNoOtherNics } = hardware;
    // No two entries may give one MAC. Adoption finds the MAC of a NIC with none by its place, if all are listed.
    const twins = hardware.nics.filter(({ mac }) => this.macs.has(mac));
    const listed = hardware.nics.filter((nic) => hasNoOtherNics || !twins.includes(nic));
    const disks = hardware.dataDisks.map(({ slot, path, sizeMiB }) => [
      nameLike(slot, "disk"),
      { size: formatMiB(sizeMiB), adopt: path },
    ]);
    this.machines.set(name, {
      host,
      adopt: vmName,
      protect: true,
      wait: false,
      cpus,
      memory: formatMiB(memoryMiB),
      disk: formatMiB(diskMiB),
      ...(arch !== "amd64" && { arch }),
      ...(firmware !== "bios" && { firmware }),
      power,
      autostart,
      networks: this.nicEntries(host, listed, twins),
      ...(disks.length > 0 && { dataDisks: Object.fromEntries(disks) }),
    });
    return twins.map(
      (nic) => `the ${listed.includes(nic) ? "MAC address" : "NIC"} ${nic.mac}: another machine has it too`,
    );
  }

  /** A machine has one NIC on each of its networks, so a second on one bridge gets a second network. */
  private nicEntries(host: string, nics: readonly FoundNic[], twins: readonly FoundNic[]): object[] {
    const used: string[] = [];
    return nics.map((nic) => {
      const name = this.network(host, nic.wiring, used);
      used.push(name);
      this.macs.add(nic.mac);
      return twins.includes(nic) ? { name } : { name, mac: nic.mac };
    });
  }
}
