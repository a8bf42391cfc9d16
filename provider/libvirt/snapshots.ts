import { UserError } from "../../core/errors";
import { disksOf } from "../../core/libvirt/hardware";
import { helperOf, setRecords } from "../../core/libvirt/snapshot-xml";
import { sameValue } from "../../core/objects";
import { tagOf } from "../../core/snapshots/stamp";
import { attributeAt, type Element, formatXml, select } from "../../core/xml";
import { applySnapshot, eraseSnapshot } from "../erasing/kvm-snapshots";
import type { Context } from "../plugin/context";
import { type SnapshotDriver, type TakeOrder, WITHOUT_FREEZING } from "../snapshots/driver";
import { onVolume } from "./brief-pool";
import { growDiskCommands } from "./grow-disks";
import { findDomain, type KvmPlan, type SeenDomain } from "./inspect-domain";
import { readQcow2 } from "./read-qcow2";
import { type KvmDisk, type SurveyedDomain, surveySnapshots } from "./snapshot-survey";
import { monitorCommand, monitorReply, nodesOf, onClosedDisks, undefineHelper } from "./snapshot-tools";
import { runUnbroken } from "./unbroken";
import { INPUT, lines, Virsh } from "./virsh";

const AGENT_CHANNEL = "org.qemu.guest_agent.0";
const TAKING_SECONDS = 3600;

/** A snapshot lies inside each qcow2 file, and libvirt keeps no record of it. */
export const snapshots: SnapshotDriver<SeenDomain, KvmDisk> = {
  survey: surveySnapshots,

  async tidy(context, seen) {
    const virsh = new Virsh(context);
    const isLeft = lines(await virsh.run(["list", "--all", "--uuid"])).includes(helperOf(seen.uuid).uuid);
    if (isLeft) await virsh.run(undefineHelper(seen));
    return isLeft;
  },

  canFreeze: async (_context, { live }) =>
    select(live, "devices/channel").some(
      (channel) =>
        attributeAt(channel, "target", "name") === AGENT_CHANNEL &&
        attributeAt(channel, "target", "state") === "connected",
    ),

  async take(context, vm, order) {
    const [{ seen }, { disks, record }, tag] = [vm, order, tagOf(order.stamp)];
    await writeRecords(context, vm, { ...recordsInUse(vm), [tag]: record });
    if (seen.live) await takeWhileOpen(context, seen, order);
    else await onClosedDisks(context, seen, { disks, tag, isTaken: false }, "snapshot-create-as");
  },

  // Deleting a snapshot changes nothing that another reader of the file sees.
  facts: (_vm, { path, users }, _tag, occasion) => ({ files: [path], users: occasion === "revert" ? users : [] }),

  async revert(context, { seen }, { cleared, tag, plan, stop }) {
    await stop();
    await applySnapshot(context, seen, cleared, tag);
    await restoreSizes(
      context,
      plan as KvmPlan,
      seen,
      cleared.map(({ disk }) => disk),
    );
  },

  async erase(context, vm, cleared, tag) {
    await eraseSnapshot(context, vm.seen, cleared, tag);
    // libvirt passes over a disk that qemu-img refuses.
    for (const { disk } of cleared) {
      if (!(await readQcow2(context, disk.volume))?.tags.includes(tag)) continue;
      throw new UserError(`${disk.path} still holds it. If another VM has that file open, stop it and run again`);
    }
    await writeRecords(context, vm, recordsInUse(vm, tag));
  },
};

/** A snapshot brings a disk's former size back. It gets the size that it had just now, and at least the stack's. */
async function restoreSizes(
  context: Context,
  plan: KvmPlan,
  before: SeenDomain,
  disks: readonly KvmDisk[],
): Promise<void> {
  const virsh = new Virsh(context);
  // libvirt resizes by the size that it last read.
  const pools = new Set(disks.flatMap(({ volume }) => volume.pool ?? []));
  await virsh.askEach([...pools].map((pool) => ["pool-refresh", "--pool", pool]));
  const reverted = await findDomain(context, plan);
  if (!reverted) return;
  const capacities = new Map(reverted.capacities);
  for (const { target, volume } of disks) {
    const file = disksOf(reverted.definition).find((disk) => disk.target === target)?.path ?? "";
    const bytes = before.capacities.get(file) ?? 0;
    if (bytes <= (capacities.get(file) ?? Infinity)) continue;
    await onVolume(context, volume, ["vol-resize", "--capacity", `${bytes}B`], (commands) => virsh.run(...commands));
    capacities.set(file, bytes);
  }
  await virsh.run(...(await growDiskCommands(context, plan, { ...reverted, capacities })));
}

/** One transaction, which QEMU makes whole or not at all, with every disk at rest. */
async function takeWhileOpen(context: Context, seen: SeenDomain, { disks, stamp }: TakeOrder<KvmDisk>): Promise<void> {
  const actions = (await nodesOf(context, seen, disks)).map((device) => ({
    type: "blockdev-snapshot-internal-sync",
    data: { device, name: tagOf(stamp) },
  }));
  const command = monitorCommand(seen, "transaction", { actions });
  const reply =
    stamp.guest === "frozen"
      ? await runUnbroken(context, {
          steps: [{ command: ["domfsfreeze", seen.uuid] }, { command }],
          last: ["domfsthaw", seen.uuid],
          ifFirstFails: WITHOUT_FREEZING,
          ifLastFails: `The guest may still be frozen. Run on the host: virsh domfsthaw ${seen.uuid}`,
        })
      : await new Virsh(context).sequence([{ commands: [command] }], { timeoutSeconds: TAKING_SECONDS });
  // What virsh says of the freeze comes before the reply.
  monitorReply(reply.slice(Math.max(0, reply.indexOf("{"))));
}

function recordsInUse({ records, disks }: SurveyedDomain, deleted?: string): SurveyedDomain["records"] {
  const tags = disks.flatMap((disk) => disk.tags).filter((tag) => tag !== deleted);
  return Object.fromEntries(Object.entries(records).filter(([tag]) => tags.includes(tag)));
}

async function writeRecords(context: Context, vm: SurveyedDomain, records: SurveyedDomain["records"]): Promise<void> {
  if (sameValue(records, vm.records)) return;
  const definition = vm.seen.definition.cloneNode(true) as Element;
  setRecords(definition, records);
  await new Virsh(context).sequence([{ commands: [["define", INPUT]] }], { stdin: formatXml(definition) });
}
