// lab: about 120 s
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { diskBytes } from "../lab/snapshots/kvm-cases";
import { sweepSnapshots } from "../lab/snapshots/sweep-cases";
import { debian, LabNetwork, scratch, Server } from "../lab/support";
import { disturbEsxi } from "../lab/support/esxi-faults";
import { blankImage, holdings, POOL } from "../lab/support/kvm";
import { DrivenKvm, kvmProgram } from "../lab/support/kvm-driven";
import type { SimulatedEsxi } from "../support/esxi";
import type { DrivenStack } from "../support/esxi/driven";
import { bench, program } from "../support/esxi/programs";
import { nativeSnapshotsOf } from "../support/esxi/snapshots";
import { extentOf, head } from "../support/esxi/vmkfstools";
import { snapshotsOf } from "../support/snapshots";

const VERBS = { on: ["create", "revert", "delete"], off: ["create", "delete"] } as const;

/** Prints the first byte at 1 MiB of each disk and of each snapshot in it, and then the rest of the host. */
const LOOK = `byte() { qemu-io -r -U -c 'read -v 1M 1' "$@" | awk '{ print $2; exit }'; }
for file in ${POOL}/*.root-1.qcow2 ${POOL}/*.data-data.qcow2; do
  echo "DISK $(byte $file)"
  for tag in $(qemu-img snapshot -U -l $file | awk '/keelson-/ { print $2 }'); do
    qemu-img convert -U -l snapshot.name=$tag -O raw $file /tmp/held.raw; echo "HELD $tag $(byte -f raw /tmp/held.raw)"
  done
done
virsh -q 'list --all --name; pool-list --all --name; domstate dev-web; dumpxml --inactive dev-web' | grep -v keelson-snapshots | grep '[^ ]' | sort; ls ${POOL}`;

describe("snapshots on KVM when any run of virsh fails, loses its answer, or is the command's last", () => {
  let network: LabNetwork, rack: Server, image: string, empty: unknown;
  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    network = await LabNetwork.create();
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true });
    [image, empty] = [await blankImage(), await holdings(rack)];
  });
  after(() => network.stop());

  for (const [power, verbs] of Object.entries(VERBS)) {
    describe(`with the power ${power}`, () => {
      let stack: DrivenKvm;
      before(async () => {
        stack = new DrivenKvm(rack);
        await stack.up(await kvmProgram(image, { disk: {}, machine: { power, diskMiB: 16 } }));
      });
      after(async () => {
        await stack.destroy();
        assert.deepEqual(await holdings(rack), empty);
      });

      sweepSnapshots(power, verbs, () => ({
        snapshots: snapshotsOf(stack),
        disturb: ({ at, kind }, operation) => stack.disturbed(at, kind, operation),
        write: (byte) => diskBytes(rack).write(byte, "vda", "vdc"),
        async look() {
          const [text, held] = [await rack.run(LOOK), {} as Record<string, number[]>];
          for (const [, name, byte] of text.matchAll(/^HELD keelson-(\w+)\S+ (\w+)$/gm))
            (held[name!] ??= []).push(Number(byte));
          const bytes = [...text.matchAll(/^DISK (\w+)$/gm)].map(([, byte]) => Number(byte));
          return { bytes, held, rest: text.replace(/^(DISK|HELD) .*\n/gm, "") };
        },
      }));
    });
  }
});

describe("snapshots on ESXi when any command fails, loses its connection, or is the command's last", () => {
  for (const [power, verbs] of Object.entries(VERBS)) {
    describe(`with the power ${power}`, () => {
      let esxi: SimulatedEsxi, stack: DrivenStack, empty: unknown;
      const extents = () => esxi.host.disksOf(esxi.vm("dev-web")).map((disk) => extentOf(esxi.host, disk));
      const byteOf = (file: string) => head(esxi.host, file, 1)[0]!;
      before(async () => {
        await debian(["busybox"]);
        ({ esxi, stack } = await bench());
        esxi.addVm("base");
        empty = esxi.files();
        await stack.up(program({ disks: { data: { retain: false } }, machine: { power, wait: false } }));
      });
      after(async () => {
        await stack.destroy();
        assert.deepEqual(esxi.files(), empty);
        await esxi.stop();
      });

      sweepSnapshots(power, verbs, () => ({
        snapshots: snapshotsOf(stack),
        disturb: (trial, operation) => disturbEsxi(esxi, stack, trial, operation),
        write: async (byte) =>
          extents().forEach((file) => writeFileSync(esxi.host.jail.path(file), Buffer.of(byte), { flag: "r+" })),
        async look() {
          const [vm, files, held] = [esxi.vm("dev-web"), Object.keys(esxi.files()), {} as Record<string, number[]>];
          for (const note of files.filter((path) => path.endsWith(".json"))) {
            const name = /"keelson-(\w+)/.exec(esxi.host.read(note))![1]!;
            (held[name] ??= []).push(byteOf(note.replace(/\.json$/, "-flat.vmdk")));
          }
          const names = files.map((path) => path.replace(/snapshot-\w+/, "snapshot")).sort();
          const rest = [names, vm.power, esxi.vmx("dev-web"), nativeSnapshotsOf(esxi.host, vm)];
          return { bytes: extents().map(byteOf), held, rest };
        },
      }));
    });
  }
});
