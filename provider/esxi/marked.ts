import * as paths from "../../core/esxi/paths";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { datastores } from "./datastores";
import { type FileMark, readMark } from "./marks";

const FIND_MARKS = `text=$1; shift
for store; do grep -lF -- "$text" "$store"*/*${paths.MARK_SUFFIX} "$store".keelson-*/*${paths.MARK_SUFFIX} 2>/dev/null; done; exit 0`;

export interface Marked {
  readonly markFile: string;
  readonly mark: FileMark;
}

/** Every mark of this deployment for this host, whether or not the state knows what it marks. */
export async function findMarked(context: Context, deployment: string): Promise<Marked[]> {
  const roots = (await datastores(context)).map(({ uuid }) => paths.onDatastore(uuid, ""));
  const files = (await context.host.output(script(FIND_MARKS, deployment, ...roots))).split("\n").filter(Boolean);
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
