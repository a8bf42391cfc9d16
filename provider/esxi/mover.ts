import { UserError } from "../../core/errors";
import { nicsOf, presentSlots } from "../../core/esxi/devices";
import { isBarred, withBar } from "../../core/esxi/moved-vmx";
import { markFileOf, splitPath } from "../../core/esxi/paths";
import type { Mover } from "../moving/mover";
import type { Context } from "../plugin/context";
import { setAutostart } from "./autostart";
import { registerAndReload } from "./configure";
import { writeFile } from "./files";
import { attachedDisk, inspect, type Plan, type Seen } from "./find";
import { writeMark } from "./marks";
import { dropOriginalDisks, dropOriginalVm, heldDisks } from "./originals";
import { checkCopies, dropCopies, misplaced, relocate } from "./pool-move";
import { powerOf, shutDown } from "./power";

export const mover: Mover<Plan, Seen> = {
  misplaced,
  checkCopies,
  relocate,
  dropCopies,
  heldDisks: async (_context, plan, seen) => heldDisks(plan, seen),
  isBarred: ({ vmx }) => isBarred(vmx),

  async strays(_context, plan, seen) {
    const { nics, retired = [] } = plan;
    const known = [...heldDisks(plan, seen), ...retired.flatMap((path) => attachedDisk(seen, path) ?? [])];
    const disks = seen.disks.filter(({ path }) => !known.some((disk) => disk.path === path));
    const macs = nicsOf(seen.vmx).filter(({ mac }) => !retired.includes(mac) && !nics.some((nic) => nic.mac === mac));
    const devices = {
      "a TPM": seen.vmx.isTrue("vtpm.present"),
      "an encryption key": seen.vmx.get("encryption.keySafe") !== undefined,
      "a PCI device": presentSlots(seen.vmx, /^pcipassthru\d+$/).length > (plan.pci?.length ?? 0),
    };
    return [
      ...disks.map(({ path }) => `the disk ${path}`),
      ...macs.map(({ mac }) => `the NIC ${mac}`),
      ...Object.entries(devices).flatMap(([device, has]) => (has ? device : [])),
    ];
  },

  // A running VM may write over its VMX when it stops, so the bar comes after that.
  async bar(context, plan, seen, move) {
    await writeMark(context, markFileOf(seen.file), { ...(seen.mark ?? plan.mark), move });
    const { id } = seen;
    if (id !== undefined) {
      await setAutostart(context, id, false, splitPath(seen.file).datastore);
      if (seen.state !== "off") await shutDown(context, id);
    }
    await setBar(context, seen, true);
    if (id !== undefined && (await powerOf(context, id)) !== "off") {
      throw new UserError("someone has started it meanwhile. Run up again");
    }
  },

  async unbar(context, plan, seen, move) {
    if (isBarred(seen.vmx)) await setBar(context, seen, false);
    await writeMark(context, markFileOf(seen.file), { ...(seen.mark ?? plan.mark), move });
  },

  async leave(context, plan, seen, keep) {
    const disks = plan.dataDisks.filter(({ path }) => path.startsWith("/vmfs/volumes/"));
    await dropOriginalDisks(context, plan, disks, keep, seen.file);
    const others = seen.disks.filter((each) => !disks.some(({ path }) => each.path === path));
    await dropOriginalVm(context, plan, { ...seen, disks: others }, keep);
  },

  // The former VMX goes first, since it names the former data disks.
  async dropOriginals(context, plan, seen, keep) {
    const originals = seen.mark?.move?.originals ?? [];
    for (const { path } of originals.filter(({ name }) => name === undefined)) {
      const former = await inspect(context, path);
      if (former) await dropOriginalVm(context, plan, { ...former, disks: [] }, keep);
    }
    const disks = originals.filter(({ name }) => name !== undefined);
    await dropOriginalDisks(context, plan, disks, keep);
  },
};

async function setBar(context: Context, { file, id }: Seen, barred: boolean): Promise<void> {
  const vmx = (await inspect(context, file))?.vmx;
  if (!vmx) throw new UserError(`${file} has gone meanwhile`);
  await writeFile(context, file, withBar(vmx, barred).render());
  if (id !== undefined) await registerAndReload(context, { file, id });
}
