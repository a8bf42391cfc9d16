import { posix } from "node:path";
import * as paths from "../../core/esxi/paths";
import type { MarkedVm } from "../machines/driver";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import { filesHolding } from "./datastores";
import { inspect } from "./find";
import { type FileMark, readMark } from "./marks";

const MARK_FILES = ["*", ".keelson-*"].map((folder) => `${folder}/*${paths.MARK_SUFFIX}`);

export interface Marked {
  readonly markFile: string;
  readonly mark: FileMark;
}

/** Every mark of this deployment, whether or not the state knows what it marks. With `name`, only that object's. */
export async function findMarked(context: Context, deployment: string, name?: string): Promise<Marked[]> {
  const all = await marksHolding(context, name === undefined ? deployment : `"name":${JSON.stringify(name)}`);
  return all.filter(({ mark }) => mark.deployment === deployment);
}

async function marksHolding(context: Context, text: string): Promise<Marked[]> {
  const files = await filesHolding(context, text, MARK_FILES);
  const all = await Promise.all(files.map(async (markFile) => ({ markFile, mark: await readMark(context, markFile) })));
  return all.filter((each): each is Marked => each.mark !== undefined);
}

export const markedVms = perHost(async (context): Promise<MarkedVm[]> => {
  const marks = await marksHolding(context, `"stack":${JSON.stringify(context.stack)}`);
  const vms = marks
    .filter(({ mark }) => mark.project === context.project && mark.generation !== undefined)
    .map(async ({ markFile, mark }) => {
      const file = markedFile(markFile, ".vmx");
      const seen = await inspect(context, file);
      // A VM in its own folder is found by the name that it was made with.
      const vmName = paths.isOwnFolder(file) ? posix.basename(file, ".vmx") : seen?.vmName;
      return seen && vmName ? { mark, vmName, uuid: seen.uuid, firstNames: [vmName.slice(mark.stack.length + 1)] } : [];
    });
  return (await Promise.all(vms)).flat();
});

/** The VMs among them that Keelson made, each with its VMX. */
export function ownVms(all: readonly Marked[]): { readonly mark: FileMark; readonly file: string }[] {
  return all.flatMap(({ markFile, mark }) => {
    const file = markedFile(markFile, ".vmx");
    return !mark.adopted && paths.isOwnFolder(file) ? [{ mark, file }] : [];
  });
}

export function markedFile(markFile: string, extension: string): string {
  return markFile.slice(0, -paths.MARK_SUFFIX.length) + extension;
}
