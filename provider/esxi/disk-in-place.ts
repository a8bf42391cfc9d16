import { UserError } from "../../core/errors";
import { isDataDisk } from "../../core/esxi/hardware";
import { markFileOf, withoutSnapshot } from "../../core/esxi/paths";
import type { EsxiPlacement } from "../../core/resources/esxi";
import { eraseFiles } from "../erasing/esxi";
import { clear } from "../erasing/gate";
import type { InPlaceDriver } from "../machines/disk-in-place";
import { diskUsers } from "./disk-users";
import { bytesIn } from "./files";
import { attachedDisk, find } from "./find";
import { locked } from "./lock";
import { readMark } from "./marks";
import { partsOf, snapshotFilesOf } from "./vmdk";

export const disksInPlace: InPlaceDriver<EsxiPlacement> = {
  locked,

  async roleIn(context, vmName, path, placement) {
    if (isDataDisk(path) || path.endsWith(".data.vmdk")) return undefined;
    const seen = await find(context, { vmName, uuid: "", placement });
    const disk = attachedDisk(seen, path);
    if (disk) return disk === seen?.root ? "root" : "data";
    const others = seen?.disks.map((each) => withoutSnapshot(each.path)).join(", ") || "none";
    throw new UserError(`${vmName} does not have ${path}. Its disks: ${others}.`);
  },

  async factsOf(context, { machine, deploymentId }, path) {
    const [parts, all] = await Promise.all([partsOf(context, path), diskUsers(context)]);
    const files = parts.length > 0 ? [...(await snapshotFilesOf(context, path)), ...parts] : [];
    const users = all.of(files);
    const vms = users.filter(({ id }) => id.endsWith(".vmx"));
    const marks = await Promise.all(vms.map(({ id }) => readMark(context, markFileOf(id))));
    const holder = vms.find((_, at) => marks[at]?.deployment === deploymentId && marks[at].name === machine)?.id;
    return { files, users, holder, doubt: all.doubtAbout(files), bytes: await bytesIn(context, files) };
  },

  erase: (context, candidates) => eraseFiles(context, clear(context, candidates)),
};
