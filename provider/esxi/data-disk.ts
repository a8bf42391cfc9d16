import { posix } from "node:path";
import { UserError } from "../../core/errors";
import { vmwareUuid } from "../../core/esxi/devices";
import { folderOf } from "../../core/esxi/hardware";
import { dataDiskFile, dataDiskName, dataDiskWwn, markFileOf, onDatastore } from "../../core/esxi/paths";
import { describeOwner } from "../../core/owner-mark";
import type { EsxiPlacement } from "../../core/resources/esxi";
import type { DiskInputs } from "../../core/resources/machine";
import { diskResource } from "../machines/disk";
import type { Context } from "../plugin/context";
import { vmkfstools } from "./commands";
import { filesHolding } from "./datastores";
import { listFolder, writeFile } from "./files";
import { locked } from "./lock";
import { findMarked, ownVms } from "./marked";
import { readMark, removeMarked, writeMark } from "./marks";
import { type Disk, isPartOf, readDisk } from "./vmdk";

export const dataDisk = diskResource<EsxiPlacement>({
  locked,

  locate({ placement, machine, name, adopt }, context) {
    const diskName = adopt === undefined ? dataDiskName(context, machine, name) : posix.basename(adopt);
    return {
      path: onDatastore(placement.datastore, dataDiskFile(diskName)),
      device: `/dev/disk/by-id/wwn-0x${dataDiskWwn(diskName)}`,
    };
  },

  ensure: (context, inputs, { path }) =>
    context.step(`set up the data disk ${inputs.name}`, () => ensure(context, inputs, path)),

  exists: (context, { name, deploymentId }, { path }) =>
    context.step(`read the data disk ${name}`, async () => {
      const [mark, disk] = await Promise.all([readMark(context, markFileOf(path)), readDisk(context, path)]);
      return disk !== undefined && mark?.deployment === deploymentId;
    }),

  erase: (context, inputs, { path }) =>
    context.step(`erase the data disk ${inputs.name}`, () => erase(context, inputs, path)),
});

async function ensure(context: Context, inputs: DiskInputs<EsxiPlacement>, path: string): Promise<void> {
  const { deploymentId: deployment, machine, name, sizeMiB, retain, adopt } = inputs;
  const diskName = posix.basename(path);
  const [mark, names] = await Promise.all([
    readMark(context, markFileOf(path)),
    listFolder(context, posix.dirname(path)),
  ]);
  const present = names.some((each) => isPartOf(path, each));
  if (adopt !== undefined && !(present && mark)) {
    throw new UserError(`there is no ${path} to adopt. On ESXi, only a data disk that Keelson made can be adopted`);
  }
  if (present && adopt === undefined && mark?.deployment !== deployment) {
    const way = mark ? `To use it, give the disk \`adopt: ${diskName}\`` : "Give the disk another name";
    throw new UserError(`${path} exists, and ${describeOwner(mark)}. It was left as it is. ${way}`);
  }
  const { project, stack } = context;
  const disposable = !retain && (!present || (mark?.deployment === deployment && mark.disposable));
  await writeMark(context, markFileOf(path), {
    project,
    stack,
    deployment,
    name: `${machine}.${name}`,
    nonce: "",
    disposable,
  });
  if (!present) await vmkfstools(context, "-c", `${sizeMiB}M`, "-d", "thin", path);
  const disk = await readDisk(context, path);
  if (!disk) throw new UserError(`${path} has lost its descriptor. Its data was left as it is`);
  await setWwn(context, disk);
}

/** The guest finds the disk by this, whichever controller and unit it is on. */
async function setWwn(context: Context, { path, text }: Disk): Promise<void> {
  const line = `ddb.uuid = "${vmwareUuid(dataDiskWwn(posix.basename(path))).replace("c2", "C2")}"`;
  if (text.toLowerCase().includes(line.toLowerCase())) return;
  await writeFile(context, path, `${text.replace(/^ddb\.uuid\s*=.*\n?/m, "").trimEnd()}\n${line}\n`);
}

/** A killed run can leave the disk's own VM behind, unknown to the state. The host's sweep removes both, in order. */
async function erase(context: Context, inputs: DiskInputs<EsxiPlacement>, path: string): Promise<void> {
  const mark = await readMark(context, markFileOf(path));
  if (mark?.deployment !== inputs.deploymentId) return;
  const users = await usersOf(context, path);
  const vms = users.length > 0 ? ownVms(await findMarked(context, inputs.deploymentId)) : [];
  const isOwnVm = (user: string): boolean => vms.some(({ name, file }) => name === inputs.machine && file === user);
  if (users.length === 0 || !users.every(isOwnVm)) return eraseDataDisk(context, path, users);
  await writeMark(context, markFileOf(path), { ...mark, disposable: true });
  context.warn(`${path} is still attached to ${inputs.machine}. Both are erased when the stack leaves this host.`);
}

/** The VMX files that name the disk's folder. */
function usersOf(context: Context, path: string): Promise<string[]> {
  return filesHolding(context, `/${folderOf(path)}/`, ["*/*.vmx"]);
}

export async function eraseDataDisk(context: Context, path: string, known?: readonly string[]): Promise<void> {
  const users = known ?? (await usersOf(context, path));
  if (users.length > 0) throw new UserError(`${path} is still attached to ${users.join(" and ")}. Detach it first`);
  await removeMarked(context, markFileOf(path), (name) => isPartOf(path, name));
}
