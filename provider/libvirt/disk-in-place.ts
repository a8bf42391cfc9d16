import { UserError } from "../../core/errors";
import { disksOf, isDataDiskAt } from "../../core/libvirt/hardware";
import type { KvmPlacement } from "../../core/resources/kvm";
import { clear } from "../erasing/gate";
import { volumeDeletions } from "../erasing/kvm";
import type { InPlaceDriver } from "../machines/disk-in-place";
import { findDomain } from "./inspect-domain";
import { locked } from "./lock";
import { surveyStorage } from "./survey-storage";
import { Virsh } from "./virsh";

export const disksInPlace: InPlaceDriver<KvmPlacement> = {
  locked,

  async roleIn(context, vmName, path, placement) {
    const seen = await findDomain(context, { vmName, uuid: "", placement });
    const stored = (await surveyStorage(context)).domains.find(({ uuid }) => uuid === seen?.uuid);
    if (!seen || !stored?.disks.some((disk) => disk.role === "system" && isDataDiskAt(disk, path))) return undefined;
    if (path === (seen.mark?.root ?? seen.bootDisk)) return "root";
    if (disksOf(seen.definition).filter((disk) => isDataDiskAt(disk, path)).length <= 1) return "data";
    throw new UserError(`${vmName} has several disks that may be ${path}. Take it out of dataDisks, and it stays.`);
  },

  async factsOf(context, { machine, deploymentId }, path) {
    const storage = await surveyStorage(context);
    const holder = storage.domains.find(({ mark }) => mark?.deployment === deploymentId && mark.name === machine);
    return { ...storage.factsOf([path]), holder: holder?.uuid };
  },

  erase: async (context, candidates) =>
    void (await new Virsh(context).sequence([volumeDeletions(clear(context, candidates))])),
};
