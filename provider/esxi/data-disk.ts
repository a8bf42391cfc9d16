import { posix } from "node:path";
import { type Candidate, judgeErasure } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { vmwareUuid } from "../../core/esxi/devices";
import { dataDiskFile, dataDiskName, dataDiskWwn, markFileOf, onDatastore, splitPath } from "../../core/esxi/paths";
import { describeOwner } from "../../core/owner-mark";
import type { EsxiPlacement } from "../../core/resources/esxi";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import { eraseFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import { dataDiskCandidate, type DiskDriver, diskInUse, diskResource, type SeenDisk } from "../machines/disk";
import { withDisksInPlace } from "../machines/disk-in-place";
import { firstHostname } from "../machines/marked";
import { diskInOtherPool } from "../machines/pool-refusals";
import type { Context } from "../plugin/context";
import { vmkfstools } from "./commands";
import { disksInPlace } from "./disk-in-place";
import { diskUsers } from "./disk-users";
import { withSizes, writeFile } from "./files";
import { attachedDisk, inspect } from "./find";
import { onEsxi } from "./identity";
import { locked } from "./lock";
import { findMarked, markedFile, markedVms } from "./marked";
import { readMark, removeMarked, writeMark } from "./marks";
import { type Disk, isBlank, partsOf, readDisk, snapshotFilesOf } from "./vmdk";

type Inputs = DiskInputs<EsxiPlacement>;

const driver: DiskDriver<EsxiPlacement> = {
  kind: "esxi",
  locked,
  find,
  ensure,
  erase,
  erasures: async (context, inputs, disk) => withSizes(context, await candidates(context, inputs, disk)),

  locate({ placement, machine, name, adopt }, context) {
    const diskName = adopt === undefined ? dataDiskName(context, machine, name) : posix.basename(adopt);
    return {
      path: onDatastore(placement.datastore, dataDiskFile(diskName)),
      device: `/dev/disk/by-id/wwn-0x${dataDiskWwn(diskName)}`,
    };
  },

  relocated: ({ placement }, { path, device }) =>
    placement && { path: onDatastore(placement.datastore, splitPath(path).relative), device },

  async isTaken(context, inputs, { path }) {
    const [mark, parts] = await Promise.all([readMark(context, markFileOf(path)), partsOf(context, path)]);
    if (parts.length === 0 || (mark?.move && mark.deployment === inputs.deploymentId)) return false;
    const holder = await holderOf(context, inputs, path);
    return !(await diskUsers(context)).of(parts).some(({ id }) => id === holder);
  },

  async refuseNamesake(context, { deploymentId, machine, name }, { path }) {
    for (const { markFile } of await findMarked(context, deploymentId, `${machine}.${name}`)) {
      const other = markedFile(markFile, ".vmdk");
      if (other === path || splitPath(other).relative !== splitPath(path).relative) continue;
      const parts = await partsOf(context, other);
      if (parts.length > 0 && !(await isBlank(context, parts))) throw diskInOtherPool(other);
    }
  },

  async firstName(context, inputs) {
    const hostname = firstHostname(await markedVms(context), inputs);
    return hostname && dataDiskName(context, hostname, inputs.name);
  },

  async presence(context, inputs, { path }) {
    const [mark, disk] = await Promise.all([readMark(context, markFileOf(path)), readDisk(context, path)]);
    if (disk) return mark?.deployment === inputs.deploymentId ? "there" : "given away";
    return (await holderOf(context, inputs, path)) ? "there" : "missing";
  },
};

export const dataDisk = onEsxi(withDisksInPlace(diskResource(driver), disksInPlace));

/** The VMX of the disk's machine, if that has the disk, wherever its files now lie. */
async function holderOf(
  context: Context,
  { deploymentId, machine }: Inputs,
  path: string,
): Promise<string | undefined> {
  const marks = await findMarked(context, deploymentId, machine);
  const vms = await Promise.all(marks.map(({ markFile }) => inspect(context, markedFile(markFile, ".vmx"))));
  return vms.find((seen) => attachedDisk(seen, path))?.file;
}

async function find(context: Context, inputs: Inputs, { path }: DiskOutputs): Promise<SeenDisk | undefined> {
  const { deploymentId, adopt } = inputs;
  const [mark, parts] = await Promise.all([readMark(context, markFileOf(path)), partsOf(context, path)]);
  if (parts.length > 0 && (adopt === undefined ? mark?.deployment !== deploymentId : !mark)) {
    const way = mark
      ? `To use it, give the disk \`adopt: ${posix.basename(path)}\``
      : "Give the disk another name. On ESXi, only a data disk that Keelson made can be adopted";
    throw new UserError(`${path} exists, and ${describeOwner(mark)}. It was left as it is. ${way}`);
  }
  const attached = (await holderOf(context, inputs, path)) !== undefined;
  if (attached) return { attached, blank: false };
  if (parts.length === 0) return undefined;
  const other = (await diskUsers(context)).of(parts).find(({ id }) => id.endsWith(".vmx"));
  const owner = other && (await readMark(context, markFileOf(other.id)));
  const isSibling = owner?.deployment === deploymentId && adopt === undefined;
  if (other) throw diskInUse(path, other.label, isSibling ? inputs.machine : undefined);
  return { attached, blank: await isBlank(context, parts) };
}

async function ensure(context: Context, inputs: Inputs, { path }: DiskOutputs, seen?: SeenDisk): Promise<void> {
  const { deploymentId: deployment, machine, name, sizeMiB, retain } = inputs;
  const { project, stack } = context;
  const wasMoved = seen?.attached && !(await readDisk(context, path));
  if (wasMoved) return;
  const mark = { project, stack, deployment, name: `${machine}.${name}`, nonce: "", disposable: !retain };
  await writeMark(context, markFileOf(path), mark);
  if (!seen) await vmkfstools(context, "-c", `${sizeMiB}M`, "-d", "thin", path);
  const disk = await readDisk(context, path);
  if (!disk) throw new UserError(`${path} has lost its descriptor. Its data was left as it is`);
  await setWwn(context, disk);
}

/** The guest finds the disk by this, whichever controller and unit it is on. */
async function setWwn(context: Context, { path, text, wwn }: Disk): Promise<void> {
  const wanted = dataDiskWwn(posix.basename(path));
  if (wwn === wanted) return;
  const line = `ddb.uuid = "${vmwareUuid(wanted).replace("c2", "C2")}"`;
  await writeFile(context, path, `${text.replace(/^ddb\.uuid\s*=.*\n?/m, "").trimEnd()}\n${line}\n`);
}

async function candidates(context: Context, inputs: Inputs, { path }: DiskOutputs): Promise<Candidate[]> {
  const [mark, parts] = await Promise.all([readMark(context, markFileOf(path)), partsOf(context, path)]);
  if (parts.length === 0) return [];
  const files = [...(await snapshotFilesOf(context, path)), ...parts];
  const all = await diskUsers(context);
  const users = all.of(files);
  const doubt = mark?.deployment === inputs.deploymentId ? all.doubtAbout(files) : `it ${describeOwner(mark)}`;
  const holder = users.length > 0 ? await holderOf(context, inputs, path) : undefined;
  return [{ ...dataDiskCandidate(inputs, path), files, users, doubt, holder }];
}

async function erase(context: Context, inputs: Inputs, disk: DiskOutputs): Promise<void> {
  const [candidate] = await candidates(context, inputs, disk);
  const cleared = candidate ? clear(context, [candidate]) : [];
  await eraseFiles(context, cleared);
  const markFile = markFileOf(disk.path);
  const mark = await readMark(context, markFile);
  if (mark?.deployment !== inputs.deploymentId) return;
  if (!candidate || cleared.length > 0) return removeMarked(context, markFile, () => false);
  // A killed run can leave the disk's own VM behind, unknown to the state. The mark lets the sweep remove both.
  const disposable = candidate.holder !== undefined && "inUse" in judgeErasure(candidate, context.memory.declaration);
  await writeMark(context, markFile, { ...mark, disposable });
}
