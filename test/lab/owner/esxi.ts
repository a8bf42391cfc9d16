import * as fs from "node:fs";
import { posix } from "node:path";
import type { SimulatedEsxi } from "../../support/esxi";
import type { DrivenStack } from "../../support/esxi/driven";
import type { Program } from "../../support/driven";
import { bench, program } from "../../support/esxi/programs";
import { nicsOf, settings, vmxLines } from "../../support/esxi/state";
import { describeDisk, extentOf, head, removeDisk } from "../../support/esxi/vmkfstools";
import { machinesOf, poolsIn, type StackFile, type Target, type Token, type View, type World } from "./world";

const TOKENS_AT = 1024;
const KEY = { publicKey: "ssh-ed25519 AAAA", privateKey: "key" };

/** The simulator. Disks are written and read as plain files, through their descriptors. */
export class EsxiWorld implements World {
  readonly types = { module: "esxi", machine: "VirtualMachine", disk: "DataDisk" };
  readonly pools = ["second"];
  esxi!: SimulatedEsxi;
  private stack!: DrivenStack;

  async begin() {
    await this.esxi?.stop();
    const { esxi, stack } = await bench();
    [this.esxi, this.stack] = [esxi, stack];
    esxi.host.addDatastore("second");
    esxi.addVm("base", { diskBytes: 16 * 2 ** 20, vmx: { "uuid.bios": "" } });
    return stack;
  }

  private get host() {
    return this.esxi.host;
  }

  private at = (path: string) => this.host.jail.path(this.host.canonical(path));
  private second = (relative: string) => `/vmfs/volumes/${this.host.datastores[3]!.uuid}/${relative}`;

  async restore({ files, vms }: any) {
    for (const [path, content] of Object.entries<string | number>(files)) {
      this.put(path, typeof content === "string" ? content : "");
      if (typeof content === "number") fs.truncateSync(this.at(path), content);
    }
    this.host.vms.push(...vms);
    Object.assign(this.host, { nextId: 100, autostartEnabled: true });
    return async () => this.host.vms.map(({ starts, power }) => [starts, power]);
  }

  program(file: StackFile) {
    const { server, web } = program({
      machine: { wait: false, memoryMiB: 64, diskMiB: 16, deployKey: KEY },
      nic: { address: undefined },
    });
    const disk = (of: any) => {
      const { deploymentId, host, placement } = web![1](of) as any;
      return { deploymentId, host, placement };
    };
    const placed = (of: any, name: string | undefined, others: string[]) => ({
      storage: name && { name, source: { name } },
      placement: {
        datastore: of(name ? `pool ${name}` : "server").datastore,
        named: name && true,
        dataPools: others.length > 0 ? others.map((other) => of(`pool ${other}`).datastore) : undefined,
      },
    });
    const named = poolsIn(file).map((name) => [`pool ${name}`, ["Datastore", () => ({ datastoreName: name })]]);
    const machines = machinesOf(file, this.types, { machine: web![1], disk, placed });
    return { server: server!, ...Object.fromEntries(named), ...machines } as Program;
  }

  private parentOf(disk: string) {
    const parent = /^parentFileNameHint="(.*)"/m.exec(this.host.read(disk))?.[1];
    return parent && posix.resolve(posix.dirname(disk), parent);
  }

  /** Nothing if a part of the chain is missing. */
  private chainOf(disk: string): string[] | undefined {
    if (!this.host.exists(disk) || !this.host.exists(extentOf(this.host, disk))) return undefined;
    const parent = this.parentOf(disk);
    const below = parent ? this.chainOf(parent) : [];
    return below && [disk, ...below];
  }

  private tokensOf(disk: string) {
    const bytes = head(this.host, extentOf(this.host, disk), 2 * TOKENS_AT).subarray(TOKENS_AT);
    return [...bytes.keys()].filter((token) => bytes[token] === 7);
  }

  isInSight = () => true;

  async look(): Promise<View> {
    const all = this.host.datastores.flatMap(({ uuid }) =>
      fs
        .readdirSync(this.at(`/vmfs/volumes/${uuid}`), { recursive: true })
        .map((name) => `/vmfs/volumes/${uuid}/${name}`),
    );
    const files = all
      .filter(
        (path) =>
          /(?<!-flat|-sesparse)\.vmdk$/.test(path) && !path.includes("-keelson-snapshot-") && this.chainOf(path),
      )
      .map((path): [string, Token[]] => [path, this.chainOf(path)!.flatMap((disk) => this.tokensOf(disk))]);
    const wwnOf = (disk: string) =>
      /^ddb.uuid = "(.*)"/m.exec(this.host.read(this.chainOf(disk)?.at(-1) ?? "/etc/profile"))?.[1];
    const vms = all
      .filter((path) => path.endsWith(".vmx"))
      .map((path) => {
        const vm: any = { path, loaded: this.host.read(path) };
        const uuid = (settings(vm.loaded)["uuid.bios"] ?? "")
          .replace(/[ -]/g, "")
          .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
        const disks = this.host
          .disksOf(vm)
          .map((file) => ({ file, id: wwnOf(file)?.replace(/[ -]/g, "").toLowerCase() ?? "" }));
        const off = (this.registered(path)?.power ?? "Powered off") === "Powered off";
        return {
          key: path,
          uuid: path.includes("backup") ? "" : uuid,
          off,
          disks,
          macs: nicsOf(vm).map(({ mac }) => mac),
        };
      });
    return { files: new Map(files), vms };
  }

  async write(writes: [string, Token][]) {
    for (const [disk, token] of writes) {
      const file = fs.openSync(this.at(extentOf(this.host, disk)), "r+");
      fs.writeSync(file, Buffer.of(7), 0, 1, TOKENS_AT + token);
      fs.closeSync(file);
    }
  }

  private registered = (vmx: string) => this.host.vms.find(({ path }) => path === vmx);

  private put(path: string, text: string) {
    fs.mkdirSync(this.at(posix.dirname(path)), { recursive: true });
    fs.writeFileSync(this.at(path), text);
  }

  private editVmx(vmx: string, change: (config: Record<string, string>) => unknown) {
    const config = settings(this.host.read(vmx));
    change(config);
    this.put(vmx, vmxLines(config));
    if (this.registered(vmx)) this.registered(vmx)!.loaded = vmxLines(config);
  }

  /** With no `to`, the disk is detached. */
  private repoint(vmx: string, file: string, to?: string) {
    this.editVmx(vmx, (config) => {
      for (const key of Object.keys(config).filter((each) => each.endsWith(".filename"))) {
        if (this.host.canonical(posix.resolve(posix.dirname(vmx), config[key]!)) !== file) continue;
        if (to) config[key] = to;
        else for (const part of ["filename", "present"]) Reflect.deleteProperty(config, key.replace("filename", part));
      }
    });
  }

  private newDisk(path: string, parent?: string) {
    const extent = path.replace(/\.vmdk$/, parent ? "-sesparse.vmdk" : "-flat.vmdk");
    this.put(extent, "");
    fs.truncateSync(this.at(extent), parent ? fs.statSync(this.at(extentOf(this.host, parent))).size : 2 ** 27);
    // In the simulator, a delta starts as a copy of its parent.
    if (parent)
      fs.writeFileSync(this.at(extent), head(this.host, extentOf(this.host, parent), 2 * TOKENS_AT), { flag: "r+" });
    describeDisk(this.host, path, parent);
    return path;
  }

  private stranger(name: string, disk: string) {
    this.put(
      this.second(`${name}/${name}.vmx`),
      vmxLines({ displayName: name, "scsi0:0.present": "TRUE", "scsi0:0.fileName": disk }),
    );
  }

  /** Moves or copies a disk's descriptor and data to a folder of their own. */
  private relocate({ vm, file, fresh }: Target, how: typeof fs.renameSync) {
    const to = (path: string) => this.second(`${fresh}/${posix.basename(path)}`);
    fs.mkdirSync(this.at(this.second(fresh)));
    this.repoint(vm.key, file, to(file));
    for (const part of [extentOf(this.host, file), file]) how(this.at(part), this.at(to(part)));
  }

  private unregister(vmx: string) {
    if (this.registered(vmx)) this.esxi.byHand("vim-cmd", "vmsvc/unregister", this.registered(vmx)!.id);
  }

  private async merge(delta: string) {
    const parent = this.parentOf(delta)!;
    await this.write(this.tokensOf(delta).map((token) => [parent, token]));
    for (const { key } of (await this.look()).vms) this.repoint(key, delta, parent);
    removeDisk(this.host, delta);
  }

  private async standAlone(delta: string) {
    const copy = this.newDisk(
      this.second(`saved/owners-${fs.statSync(this.at(delta)).ino}-${this.host.nextId++}.vmdk`),
    );
    await this.write(
      (this.chainOf(delta) ?? [delta]).flatMap((disk) =>
        this.tokensOf(disk).map((token): [string, Token] => [copy, token]),
      ),
    );
    for (const { key } of (await this.look()).vms) this.repoint(key, delta, copy);
    removeDisk(this.host, delta);
  }

  readonly hands: World["hands"] = {
    snapshot: async ({ vm, fresh }) => {
      const suffix = `-${fresh.slice(1).padStart(6, "0").replace(/^0/, "1")}.vmdk`;
      for (const { file } of vm.disks)
        this.repoint(vm.key, file, this.newDisk(file.replace(/(-\d{6})?\.vmdk$/, suffix), file));
    },
    "move a disk": async (it) => this.relocate(it, fs.renameSync),
    "copy and use the copy": async (it) => this.relocate(it, fs.copyFileSync),
    "move the data and link back": async ({ file, fresh }) => {
      const extent = extentOf(this.host, file);
      fs.renameSync(this.at(extent), this.at(this.second(`${fresh}-flat.vmdk`)));
      fs.symlinkSync(posix.relative(posix.dirname(extent), this.second(`${fresh}-flat.vmdk`)), this.at(extent));
    },
    "move the VM to another datastore": async ({ vm }) => {
      const to = this.second(vm.key.split("/").slice(-2).join("/"));
      if (to === vm.key || vm.disks.some(({ file }) => this.parentOf(file))) return false;
      this.unregister(vm.key);
      fs.renameSync(this.at(posix.dirname(vm.key)), this.at(posix.dirname(to)));
      for (const { file } of vm.disks)
        if (posix.dirname(file) === posix.dirname(vm.key))
          this.editVmx(to, (config) => {
            for (const key in config) if (config[key] === file) config[key] = posix.basename(file);
          });
      return this.esxi.byHand("vim-cmd", "solo/registervm", to);
    },
    "back up the VM's folder": async ({ vm, fresh }) =>
      fs.cpSync(this.at(posix.dirname(vm.key)), this.at(this.second(`backup-${fresh}`)), {
        recursive: true,
        dereference: true,
      }),
    "make a dated copy beside a disk": async ({ file, fresh, sign }) =>
      sign(this.newDisk(file.replace(/\.vmdk$/, `-2612${fresh.slice(1).padStart(2, "0")}.vmdk`))),
    "share with another VM": async ({ file, fresh }) => this.stranger(fresh, file),
    "share by the datastore's name": async ({ file, fresh }) =>
      this.stranger(fresh, file.replace(/^(\/vmfs\/volumes\/)[^/]+/, `$1${this.host.datastoreOf(file)!.name}`)),
    "linked clone": async ({ file, fresh, sign }) => {
      await sign(this.newDisk(this.second(`${fresh}/clone.vmdk`), file));
      this.stranger(fresh, "clone.vmdk");
    },
    "rescue disk that boots first": async ({ vm, fresh, sign }) => {
      const slot = `sata0:${fresh.slice(1)}`;
      await sign(this.newDisk(`${posix.dirname(vm.key)}/owners-${fresh}.vmdk`));
      const rescue = {
        [`${slot}.present`]: "TRUE",
        [`${slot}.filename`]: `owners-${fresh}.vmdk`,
        "bios.hddorder": slot,
      };
      this.editVmx(vm.key, (config) => Object.assign(config, rescue));
    },
    "detach a disk": async ({ vm, file }) => this.repoint(vm.key, file),
    "delete a disk": async ({ file }) => removeDisk(this.host, file),
    unregister: async ({ vm }) => this.unregister(vm.key),
    "delete the VMX": async ({ vm }) => (this.unregister(vm.key), fs.rmSync(this.at(vm.key))),
    "delete the VM with its disks": async ({ vm }) =>
      this.registered(vm.key) ? this.esxi.byHand("vim-cmd", "vmsvc/destroy", this.registered(vm.key)!.id) : false,
    "rename the VM": async ({ vm, fresh }) => this.editVmx(vm.key, (config) => (config.displayname = fresh)),
    "add a NIC": async ({ vm }) =>
      this.editVmx(vm.key, (config) =>
        Object.assign(config, { "ethernet5.present": "TRUE", "ethernet5.generatedaddress": "00:0c:29:00:00:05" }),
      ),
    suspend: async ({ vm }) => Boolean(this.registered(vm.key) && (this.registered(vm.key)!.power = "Suspended")),
  };

  readonly obstacles: World["obstacles"] = {
    "unmount the datastore": [
      /no datastore named|No such file or directory|can't cd/,
      async () => {
        const vms = this.host.vms.splice(0);
        const [store] = this.host.datastores.splice(2, 1);
        const folder = this.at(`/vmfs/volumes/${store!.uuid}`);
        fs.renameSync(folder, this.at("/away"));
        return async () => (
          fs.renameSync(this.at("/away"), folder),
          this.host.datastores.splice(2, 0, store!),
          this.host.vms.push(...vms)
        );
      },
    ],
    "point the name at another server": [
      /this is the server other,.*Correct the host's address/,
      async () => {
        const { systemUuid } = this.host;
        this.host.systemUuid = "other";
        return async () => (this.host.systemUuid = systemUuid);
      },
    ],
  };

  readonly waysOn: World["waysOn"] = [
    // The other server shares the datastores, so state from 0.1.0 may have learnt its id.
    [/If this is the right server.*set serverId: (\S+)/, async (id) => (this.stack.serverId = id)],
    [
      /(\S+) has the mark of .* register it .* delete (\S+)/,
      async (vmx, mark) =>
        vmx!.includes("backup") ? fs.rmSync(this.at(mark!)) : this.esxi.byHand("vim-cmd", "solo/registervm", vmx!),
    ],
    [/(\S+) has snapshots.*Delete the VM's snapshots first/, (delta) => this.merge(delta!)],
    [/is used by the disk (\S+)\. That may hold newer data/, (delta) => this.standAlone(delta!)],
    [/(\S+) is used by the VM (\S+)\. Detach it there/, async (disk, vmx) => this.repoint(vmx!, disk!)],
  ];
}
