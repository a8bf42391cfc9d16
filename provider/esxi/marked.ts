import * as paths from "../../core/esxi/paths";
import type { Context } from "../plugin/context";
import { filesHolding } from "./datastores";
import { type FileMark, readMark } from "./marks";

const MARK_FILES = ["*", ".keelson-*"].map((folder) => `${folder}/*${paths.MARK_SUFFIX}`);

export interface Marked {
  readonly markFile: string;
  readonly mark: FileMark;
}

/** Every mark of this deployment for this host, whether or not the state knows what it marks. */
export async function findMarked(context: Context, deployment: string): Promise<Marked[]> {
  const files = await filesHolding(context, deployment, MARK_FILES);
  const all = await Promise.all(files.map(async (markFile) => ({ markFile, mark: await readMark(context, markFile) })));
  return all.filter(
    (each): each is Marked => each.mark?.deployment === deployment && each.mark.host === context.config.name,
  );
}

/** The VMs among them that Keelson made, each with its VMX. */
export function ownVms(all: readonly Marked[]): { readonly name: string; readonly file: string }[] {
  return all.flatMap(({ markFile, mark }) => {
    const file = markedFile(markFile, ".vmx");
    return !mark.adopted && paths.isOwnFolder(file) ? [{ name: mark.name, file }] : [];
  });
}

export function markedFile(markFile: string, extension: string): string {
  return markFile.slice(0, -paths.MARK_SUFFIX.length) + extension;
}
