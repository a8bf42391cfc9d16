import { truncateSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Program } from "../../support/driven";
import { scratch, type Server } from "../support";
import { bootSector, POOL } from "../support/kvm";
import { DrivenKvm, kvmProgram } from "../support/kvm-driven";
import { machinesOf, poolsIn, type StackFile, type Target, type Token, type View, type World } from "./world";

const [OTHER_POOL, NO_POOL] = ["/srv/pool", "/srv/plain"];
const SOURCES: Record<string, { path?: string; name?: string }> = {
  fast: { path: "/srv/fast" },
  other: { name: "other" },
};
const TOKENS_AT = 2 ** 20;

const EMPTY = `umount ${POOL} 2>/dev/null
for vm in $(virsh -q list --all --uuid); do echo "destroy $vm; undefine $vm --managed-save --snapshots-metadata"; done >/tmp/empty
for pool in $(virsh -q pool-list --all --uuid); do echo "pool-destroy $pool; pool-undefine $pool"; done >>/tmp/empty
virsh -q </tmp/empty >/dev/null 2>&1; rm -rf ${POOL} /srv/*; mkdir -p ${OTHER_POOL} ${NO_POOL}
virsh -q 'pool-define-as other dir --target ${OTHER_POOL}; pool-start other'`;

const LOOK = `for file in $(find ${POOL} /srv -name '*.qcow2' 2>/dev/null); do
  [ ! -L $file ] || echo "LINK $file $(readlink -f $file)"
  echo "FILE $file"; qemu-io -r -U -c 'read -v ${TOKENS_AT} 256' $file 2>&1 | cut -c1-58
done; echo DOMAINS; ls /run/libvirt/qemu /var/lib/libvirt/qemu/save; cat /etc/libvirt/qemu/*.xml 2>/dev/null || true`;

const diskXml = (file: string, target: string, more = "") =>
  `<disk type='file' device='disk'><driver type='qcow2'/><source file='${file}'/><target dev='${target}'/>${more}</disk>`;

/** Real libvirt. Disks are written and read with qemu-io, and definitions are read from libvirt's own files. */
export class KvmWorld implements World {
  readonly types = { module: "kvm", machine: "Domain", disk: "DataDisk" };
  readonly pools = Object.keys(SOURCES);
  private constructor(
    private readonly rack: Server,
    private readonly single: Program,
  ) {}

  static async on(rack: Server) {
    // Raw, so that its digest is the same on every computer.
    const image = join(scratch("image"), "blank.raw");
    writeFileSync(image, bootSector);
    truncateSync(image, 2 * TOKENS_AT);
    return new KvmWorld(rack, await kvmProgram(image, { machine: { diskMiB: 16 } }));
  }

  private sh = (source: string, ...args: string[]) => this.rack.run(["sh", "-ec", source, "sh", ...args]);

  async begin() {
    await this.rack.run(["sh", "-c", EMPTY]);
    return new DrivenKvm(this.rack);
  }

  async restore({ pool, volumes, domains }: any) {
    await this.rack.run(`cat | virsh -q 'pool-define /dev/stdin; pool-start ${nameIn(pool)} --build'`, { input: pool });
    const base = `${POOL}/${volumes.find((name: string) => name.endsWith(".img"))}`;
    await this.rack.run(["sh", "-c", 'cat >"$0"; truncate -s 2M "$0"', base], { input: bootSector });
    const make = `base=$1; shift; cd ${POOL}; for name; do case $name in
      *.root-*) qemu-img create -q -f qcow2 -F raw -b $base $name 16M ;; *.qcow2) qemu-img create -q -f qcow2 $name 16M ;;
      *.iso) truncate -s 64K $name ;; *) touch $name ;; esac; done`;
    await this.sh(make, base, ...volumes);
    for (const xml of domains) await this.define(xml, `; virsh -q 'autostart ${nameIn(xml)}; start ${nameIn(xml)}'`);
    return () => this.rack.run("cat /run/libvirt/qemu/dev-*.pid");
  }

  program(file: StackFile) {
    const { pool, image, web } = this.single;
    const machine = (of: any) => ({ ...(web![1](of) as any), image: { origin: "blank", path: of("image").path } });
    const disk = (of: any) => {
      const { deploymentId, host, placement, pool: claim } = machine(of);
      return { deploymentId, host, placement, pool: claim };
    };
    const found = (of: any, name: string) => {
      const { folder, claim } = of(`pool ${name}`);
      return { folder, claim, libvirtPool: SOURCES[name]!.name };
    };
    const placed = (of: any, name: string | undefined, others: string[]) => ({
      storage: name && { name, source: SOURCES[name] },
      placement: {
        ...machine(of).placement,
        pool: name && found(of, name),
        dataPools: others.length > 0 ? others.map((other) => found(of, other)) : undefined,
      },
    });
    const named = poolsIn(file).map((name) => {
      const inputs = (of: any) => {
        const { deploymentId, host, folder, claim } = of("pool");
        return { deploymentId, host, name, source: SOURCES[name], pool: { folder, claim } };
      };
      return [`pool ${name}`, ["NamedPool", inputs]];
    });
    const machines = machinesOf(file, this.types, { machine, disk, placed });
    return { pool: pool!, image: image!, ...Object.fromEntries(named), ...machines } as Program;
  }

  isInSight = (file: string) => !file.startsWith(NO_POOL);

  async look(): Promise<View> {
    const [dumps = "", rest = ""] = (await this.rack.run(LOOK)).split("DOMAINS");
    const files = dumps.split("FILE ").flatMap((dump): [string, Token[]][] => {
      const bytes = [...dump.matchAll(/^\w{8}: +((?:\w\w ){15}\w\w)/gm)].flatMap(([, row]) => row!.split(" "));
      return bytes.length === 0
        ? []
        : [[dump.split("\n")[0]!, bytes.flatMap((byte, token) => (byte === "07" ? [token] : []))]];
    });
    const vms = (rest.match(/<domain [^]*?<\/domain>/g) ?? []).map((xml) => ({
      key: nameIn(xml),
      uuid: /<uuid>(.*)</.exec(xml)![1]!,
      off: !rest.includes(`\n${nameIn(xml)}.pid`) && !rest.includes(`\n${nameIn(xml)}.save`),
      macs: [...xml.matchAll(/<mac address='(.*?)'/g)].map(([, mac]) => mac!),
      disks: disksIn(xml.replace(/pool='(\w+)' volume='/, `file='${NO_POOL}/$1/`))
        .map((disk) => ({ file: /<source file='(.*?)'/.exec(disk)![1]!, id: /<serial>(.*)</.exec(disk)?.[1] ?? "" }))
        .filter(({ file }) => file.endsWith(".qcow2")),
    }));
    const links = [...dumps.matchAll(/^LINK (\S+) (\S+)$/gm)].map(([, link, to]) => [link!, to!] as const);
    return { files: new Map(files), links: new Map(links), vms };
  }

  async write(writes: [string, Token][]) {
    const commands = writes.map(([file, token]) => `qemu-io -c 'write -q -P 7 ${TOKENS_AT + token} 1' ${file}`);
    if (commands.length > 0) await this.sh(commands.join("\n"));
  }

  private define(xml: string, then = "") {
    return this.rack.run(`cat | virsh -q define /dev/stdin${then}`, { input: xml });
  }

  private async editXml(vm: string, change: (xml: string) => string) {
    await this.define(change(await this.rack.virsh("dumpxml", "--inactive", vm)));
  }

  private editDisk({ vm, file }: Pick<Target, "vm" | "file">, change: (disk: string) => string) {
    return this.editXml(vm.key, (xml) => {
      const disk = disksIn(xml).find((each) => each.includes(`'${file}'`))!;
      return xml.replace(disk, change(disk.replace(/<backingStore[^]*(<\/backingStore>|<backingStore\/>)/, "")));
    });
  }

  private repoint(target: Target, to: string) {
    return this.editDisk(target, (disk) => disk.replace(target.file, to));
  }

  private stranger(name: string, file: string) {
    const os = "<os><type arch='x86_64' machine='q35'>hvm</type></os>";
    return this.define(
      `<domain type='qemu'><name>${name}</name><memory>65536</memory>${os}<devices>${diskXml(file, "vda")}</devices></domain>`,
    );
  }

  private async overlay(file: string, path: string) {
    await this.sh('qemu-img create -q -f qcow2 -F qcow2 -b "$1" "$2"', file, path);
    return path;
  }

  private async ownersDisk({ fresh, sign }: Target, folder: string) {
    const path = `${folder}/owners-${fresh}.qcow2`;
    await this.sh('qemu-img create -q -f qcow2 "$1" 64M', path);
    await sign(path);
    return path;
  }

  private async move(target: Target, to: string) {
    if (to === target.file) return false;
    await this.sh('mv "$1" "$2"', target.file, to);
    return this.repoint(target, to);
  }

  readonly hands: World["hands"] = {
    "external snapshot": ({ vm, fresh }) =>
      this.sh(
        `specs=$(virsh -q domblklist $1 | awk -v name=$2 '/qcow2$/ { file = $2; sub(/[^/]*$/, name "-" $1 ".qcow2", file); print "--diskspec", $1 ",file=" file }')
        virsh -q snapshot-create-as $1 $2 --disk-only --no-metadata $specs`,
        vm.key,
        fresh,
      ),
    "overlay in no pool": async (it) => this.repoint(it, await this.overlay(it.file, `${NO_POOL}/${it.fresh}.qcow2`)),
    "internal snapshot": ({ vm, fresh }) => this.rack.virsh("snapshot-create-as", vm.key, fresh),
    "move to another pool": (it) => this.move(it, `${OTHER_POOL}/${basename(it.file)}`),
    "move and rename": (it) => this.move(it, `${NO_POOL}/${it.fresh}.qcow2`),
    "move and link back": ({ file, fresh }) =>
      this.sh('mv "$1" "$2"; ln -s "$2" "$1"', file, `${NO_POOL}/${fresh}.qcow2`),
    "copy and use the copy": async (it) => {
      await this.sh('cp "$1" "$2"', it.file, `${NO_POOL}/${it.fresh}.qcow2`);
      await this.repoint(it, `${NO_POOL}/${it.fresh}.qcow2`);
    },
    "copy as a backup": async ({ file, fresh, sign }) => {
      const copy = `${POOL}/${basename(file, ".qcow2")}-${fresh}.qcow2`;
      await this.sh('cp "$1" "$2"', file, copy);
      await sign(copy);
    },
    "share with another VM": ({ file, fresh }) => this.stranger(fresh, file),
    "share by a symbolic link": async ({ file, fresh }) => {
      await this.sh('ln -s "$1" "$2"', file, `${NO_POOL}/${fresh}.qcow2`);
      await this.stranger(fresh, `${NO_POOL}/${fresh}.qcow2`);
    },
    "linked clone in no pool": async ({ file, fresh, sign }) => {
      await sign(await this.overlay(file, `${NO_POOL}/${fresh}.qcow2`));
      await this.stranger(fresh, `${NO_POOL}/${fresh}.qcow2`);
    },
    "linked clone in a stopped pool": async ({ file, fresh, sign }) => {
      await this.sh("mkdir $1; virsh -q pool-define-as $2 dir --target $1", `${NO_POOL}/${fresh}`, fresh);
      const clone = await this.overlay(file, `${NO_POOL}/${fresh}/clone.qcow2`);
      await sign(clone);
      await this.stranger(fresh, clone);
      await this.editXml(fresh, (xml) =>
        xml.replace("type='file'", "type='volume'").replace(`file='${clone}'`, `pool='${fresh}' volume='clone.qcow2'`),
      );
    },
    "overlay that no VM has": async ({ file, fresh, sign }) =>
      sign(await this.overlay(file, `${OTHER_POOL}/${fresh}.qcow2`)),
    "copy the definition": ({ vm, fresh }) =>
      this.editXml(vm.key, (xml) => xml.replace(/<name>.*\n.*<\/uuid>/, `<name>${fresh}</name>`)),
    "rescue disk that boots first": async (it) => {
      const rescue = diskXml(await this.ownersDisk(it, POOL), "vdz", "<boot order='1'/>");
      if (it.vm.disks.some(({ file }) => file.includes("owners"))) return false;
      return this.editXml(it.vm.key, (xml) => xml.replace(/<boot dev.*/, "").replace("<disk ", `${rescue}<disk `));
    },
    "swap a disk for the owner's": async (it) => this.repoint(it, await this.ownersDisk(it, POOL)),
    "detach a disk": (it) => this.editDisk(it, () => ""),
    "delete a disk": ({ file }) => this.sh('rm "$1"', file),
    undefine: ({ vm }) => this.rack.virsh("undefine", vm.key, "--snapshots-metadata"),
    "rename the VM": async ({ vm, fresh }) =>
      (await this.rack.attempt(["virsh", "domrename", vm.key, fresh])).code === 0,
    "add a NIC": ({ vm }) => this.rack.virsh("attach-interface", vm.key, "bridge", "br0", "--model=virtio", "--config"),
    managedsave: async ({ vm }) => {
      // Only a VM that still boots our image obeys the power button.
      if (!vm.disks[0]!.file.includes(".root-") || vm.disks.some(({ file }) => file.includes("owners"))) return false;
      return this.rack.virsh(`start ${vm.key}; managedsave ${vm.key}`);
    },
    "stop the pool": () => this.sh("virsh -q pool-list --name | grep keelson | xargs -rn1 virsh -q pool-destroy"),
  };

  readonly obstacles: World["obstacles"] = {
    "unmount the storage": [
      /holds nothing of this stack's.*Mount its storage/,
      async () => (await this.rack.mountTmpfs(POOL, "8M"), () => this.sh(`umount ${POOL}`)),
    ],
    "point the name at another server": [
      /(this is the server 0+,|holds nothing of this stack's).*orrect the host's address/,
      async () => {
        await this.sh(`cp /etc/machine-id /tmp/id; printf '%032d\\n' 0 >/etc/machine-id; mount -t tmpfs tmpfs ${POOL}`);
        return () => this.sh(`cat /tmp/id >/etc/machine-id; umount ${POOL}`);
      },
    ],
  };

  readonly waysOn: World["waysOn"] = [
    [/(\S+) is built on .*qemu-img rebase -b ''/, (overlay) => this.sh('qemu-img rebase -b "" "$1"', overlay!)],
    [
      /is used by the VM (\S+)\. Detach it there/,
      (vm) => this.editXml(vm!, (xml) => disksIn(xml).reduce((rest, disk) => rest.replace(disk, ""), xml)),
    ],
    [
      /make it stand alone. Then delete (\S+)/,
      (note) => this.sh(`for file in ${NO_POOL}/*.qcow2; do qemu-img rebase -b "" $file || true; done; rm $1`, note!),
    ],
    [/grow it there yourself: (.*)/, (command) => this.sh(command!)],
  ];
}

const nameIn = (xml: string) => /<name>(.*?)</.exec(xml)![1]!;
const disksIn = (xml: string) => xml.match(/<disk [^]*?<\/disk>/g) ?? [];
