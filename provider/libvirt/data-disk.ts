import { basename, dirname } from "node:path/posix";
import { type Candidate, judgeErasure } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { growthCommand, isBlockPath } from "../../core/libvirt/block-pools";
import { isCopyNoteOf } from "../../core/libvirt/copy-notes";
import { isDataDiskAt } from "../../core/libvirt/hardware";
import type { Storage, StoredDomain } from "../../core/libvirt/storage";
import {
  claimVolume,
  dataVolume,
  diskFolder,
  diskOfVolume,
  diskSerial,
  leftClaim,
  machineVolumes,
  movedVolume,
} from "../../core/libvirt/volumes";
import type { KvmPlacement } from "../../core/resources/kvm";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import { MIB } from "../../core/sizes";
import { clear } from "../erasing/gate";
import { noteDeletions, volumeDeletions } from "../erasing/kvm";
import { dataDiskCandidate, type DiskDriver, diskInUse, diskResource } from "../machines/disk";
import { withDisksInPlace } from "../machines/disk-in-place";
import { firstHostname } from "../machines/marked";
import { diskInOtherPool } from "../machines/pool-refusals";
import type { Context } from "../plugin/context";
import { createBlockVolume, refuseMountedOnHost, requireCapacity } from "./block-volumes";
import { disksInPlace } from "./disk-in-place";
import { markedDomains } from "./domains";
import { locked } from "./lock";
import { Pool } from "./pool";
import { onPool } from "./pool-claim";
import { surveyStorage } from "./survey-storage";
import { discardFolder } from "./sweep";
import { Virsh } from "./virsh";

type Inputs = DiskInputs<KvmPlacement>;

/** Lets the pool's sweep delete a disk that a killed run never recorded. Without it, a disk is retained. */
function discardClaim({ deploymentId }: Inputs, path: string): string {
  return claimVolume({ deployment: deploymentId, kind: "discard", subject: basename(path), holder: "0" });
}

/** After a lost state, the machine that is about to be adopted has the same name under another deployment. */
function isOwnVm({ machine, deploymentId, adopt }: Inputs, { mark }: StoredDomain): boolean {
  return mark?.name === machine && (mark.deployment === deploymentId || adopt !== undefined);
}

/** The VM of the disk's machine, if that has the disk, wherever its file now lies. */
function holderOf(storage: Storage, inputs: Inputs, path: string): StoredDomain | undefined {
  return storage.domains.find(
    (domain) =>
      isOwnVm(inputs, domain) && domain.disks.some((disk) => isDataDiskAt(disk, path) && storage.exists(disk.path)),
  );
}

async function erasures(context: Context, inputs: Inputs, { path }: DiskOutputs): Promise<Candidate[]> {
  const storage = await surveyStorage(context);
  if (!storage.exists(path)) return [];
  return [
    { ...dataDiskCandidate(inputs, path), ...storage.factsOf([path]), holder: holderOf(storage, inputs, path)?.uuid },
  ];
}

function deviceOf(volume: string): string {
  return `/dev/disk/by-id/virtio-${diskSerial(volume)}`;
}

function poolForClaim(context: Context, { placement }: Inputs): Promise<Pool> {
  return Pool.open(context, discardFolder(diskFolder(placement), placement.folder));
}

const driver: DiskDriver<KvmPlacement> = {
  kind: "kvm",
  locked,
  erasures,

  relocated({ placement, storage }, { deploymentId, machine, name, path, device }) {
    const folder = placement ? diskFolder(placement) : storage?.source.path;
    if (folder === undefined) return undefined;
    const isVmdk = path.startsWith("/vmfs/volumes/");
    // Many adopted VMs may have a data.qcow2, and no serial hangs on the name of a disk that came with one.
    const isRenamed = isVmdk || device === "";
    const volume = isRenamed ? dataVolume(deploymentId, machine, name, folder) : movedVolume(basename(path), folder);
    return { path: `${folder}/${volume}`, device: isVmdk ? deviceOf(volume) : device };
  },

  locate({ deploymentId, machine, name, adopt, placement }) {
    const folder = diskFolder(placement);
    if (adopt?.includes("/") && dirname(adopt) !== folder) {
      throw new UserError(
        `${adopt} cannot be adopted where it is. Move it into ${folder} first, or give the disk a \`pool\` that has it.`,
      );
    }
    const volume = adopt ? basename(adopt) : dataVolume(deploymentId, machine, name, folder);
    return { path: `${folder}/${volume}`, device: deviceOf(volume) };
  },

  async isTaken(context, inputs, { path }) {
    const storage = await surveyStorage(context);
    const own = storage.domains.filter((domain) => isOwnVm(inputs, domain)).flatMap(({ disks }) => disks);
    if (!storage.exists(path) || own.some((disk) => storage.chainOf(disk).includes(path))) return false;
    return !storage.namesIn(inputs.placement.folder).some((name) => isCopyNoteOf(name, inputs.deploymentId, path));
  },

  async hasRemainsOfMachine(context, { deploymentId, machine, placement }, { path }) {
    const storage = await surveyStorage(context);
    // Volumes keep their names when their machine is renamed.
    const names = [machine, diskOfVolume(basename(path))?.machine ?? machine];
    return names.some((name) => storage.exists(`${placement.folder}/${machineVolumes(deploymentId, name).seed}`));
  },

  growthByHand: ({ path }, sizeMiB) => (isBlockPath(path) ? growthCommand(path, sizeMiB) : undefined),

  async refuseNamesake(context, { deploymentId, machine, name, placement }, { path }) {
    const storage = await surveyStorage(context);
    const claimed = storage.foldersOf(deploymentId);
    // In a pool that this stack has never used, a file of that name is someone's backup.
    const wasUsed = (folder: string): boolean =>
      claimed.includes(folder) || storage.exists(`${placement.folder}/${leftClaim(deploymentId, folder)}`);
    const other = storage.files.find(({ path: each }) => {
      const isNamesake = each !== path && basename(each) === dataVolume(deploymentId, machine, name, dirname(each));
      return isNamesake && !storage.isBlank(each) && (placement.pool || isBlockPath(each) || wasUsed(dirname(each)));
    });
    if (other) throw diskInOtherPool(other.path);
  },

  async firstName(context, inputs) {
    const hostname = firstHostname(await markedDomains(context), inputs);
    return hostname && dataVolume(inputs.deploymentId, hostname, inputs.name, diskFolder(inputs.placement));
  },

  async find(context, inputs, { path }) {
    const storage = await surveyStorage(context);
    const attached = holderOf(storage, inputs, path) !== undefined;
    if (attached) return { blank: false, attached };
    if (!storage.exists(path)) return undefined;
    const users = storage.usersOf([path], (domain) => isOwnVm(inputs, domain));
    const other = users.find(({ id }) => !storage.exists(id));
    const isSibling = storage.domains.some(
      ({ uuid, mark }) => uuid === other?.id && mark?.deployment === inputs.deploymentId,
    );
    if (other) throw diskInUse(path, other.label, isSibling && inputs.adopt === undefined ? inputs.machine : undefined);
    const pool = await Pool.open(context, dirname(path));
    if (isBlockPath(path)) await refuseMountedOnHost(context, path);
    else if (inputs.adopt && (await pool.describe([basename(path)]))[0]?.format !== "qcow2") {
      throw new UserError(`${path} is not a qcow2 disk.`);
    }
    const advice = isBlockPath(path)
      ? "If a run was cut off just as it made the volume, delete that by hand."
      : undefined;
    return { blank: storage.isBlank(path) && users.length === 0, attached, advice };
  },

  async ensure(context, inputs, { path }, seen) {
    const [pool, notes] = await Promise.all([Pool.open(context, dirname(path)), poolForClaim(context, inputs)]);
    const [claim, isBlock, bytes] = [discardClaim(inputs, path), isBlockPath(path), inputs.sizeMiB * MIB];
    if (isBlock && (await pool.volumes()).includes(basename(path))) await requireCapacity(pool, path, inputs.sizeMiB);
    const claimed = (await notes.volumes()).includes(claim);
    await new Virsh(context).sequence([
      inputs.retain
        ? noteDeletions(notes, claimed ? [claim] : [])
        : { commands: claimed ? [] : [notes.createEmpty(claim)] },
      ...(seen || isBlock ? [] : [pool.createDisk(basename(path), bytes)]),
    ]);
    if (isBlock && !seen) await createBlockVolume(context, pool, basename(path), bytes);
  },

  async presence(context, inputs, { path }) {
    const pool = await Pool.find(context, dirname(path));
    // A pool that does not run cannot say.
    if (!pool?.facts.active || (await pool.volumes()).includes(basename(path))) return "there";
    return holderOf(await locked(context, () => surveyStorage(context)), inputs, path) ? "there" : "missing";
  },

  async erase(context, inputs, disk) {
    const pool = await poolForClaim(context, inputs);
    const candidates = await erasures(context, inputs, disk);
    // A killed run can leave the disk's own VM behind, unknown to the state. The claim lets the sweep remove both.
    const held = candidates.some((each) => each.holder && "inUse" in judgeErasure(each, context.memory.declaration));
    const claims = (await pool.volumes()).filter((volume) => !held && volume === discardClaim(inputs, disk.path));
    await new Virsh(context).sequence([volumeDeletions(clear(context, candidates)), noteDeletions(pool, claims)]);
  },
};

export const dataDisk = onPool(withDisksInPlace(diskResource(driver), disksInPlace));
