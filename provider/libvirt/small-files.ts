/** Reads and writes small files that only libvirt may open. It does so only in a pool, so their folder is one meanwhile. */
import { digestOf } from "../../core/names";
import { Volume } from "../copy/volume";
import { clear } from "../erasing/gate";
import { volumeDeletions } from "../erasing/kvm";
import type { Context } from "../plugin/context";
import { BRIEF_POOL } from "./brief-pool";
import { Pool } from "./pool";
import { INPUT, lines, Virsh } from "./virsh";

export interface Folder {
  readonly names: readonly string[];
  read(name: string): Promise<Buffer>;
  /** In place of any file of that name, which must hold nothing that is not to be had elsewhere. */
  write(name: string, content: Buffer): Promise<void>;
}

/** A folder that is missing is made. The pool's fixed name lets a rerun take over what a killed run left. */
export async function inFolder<Result>(
  context: Context,
  folder: string,
  work: (opened: Folder) => Promise<Result>,
): Promise<Result> {
  const virsh = new Virsh(context);
  const found = await Pool.find(context, folder);
  const pool = found?.facts.active ? found.facts.uuid : BRIEF_POOL + digestOf("small", folder).slice(0, 12);
  const isBorrowed = pool !== found?.facts.uuid;
  if (isBorrowed) {
    await virsh.ask(["pool-destroy", "--pool", pool]);
    await virsh.run(["pool-create-as", "--name", pool, "--type", "dir", "--target", `${folder}/././.`, "--build"]);
  }
  try {
    const paths = lines(await virsh.run(["vol-list", "--pool", pool])).map((row) => row.slice(row.indexOf(" /") + 1));
    const pathOf = (name: string): string | undefined => paths.find((path) => path.endsWith(`/${name}`));
    return await work({
      names: paths.map((path) => path.slice(path.lastIndexOf("/") + 1)),
      async read(name) {
        const { file } = await new Volume(context, pool, `${folder}/${name}`).inspect();
        return file.bytesAt({ start: 0, length: file.length });
      },
      async write(name, content) {
        const files = [pathOf(name) ?? []].flat();
        const earlier = clear(context, [{ label: "an earlier copy", files, users: [], replaceable: true }]);
        const commands = [
          ["vol-create-as", "--pool", pool, "--name", name, "--capacity", "0", "--format", "raw"],
          ["vol-upload", "--pool", pool, "--vol", name, "--file", INPUT],
        ];
        await virsh.sequence([volumeDeletions(earlier), { commands }], { stdin: content });
      },
    });
  } finally {
    if (isBorrowed) await virsh.ask(["pool-destroy", "--pool", pool]).catch(() => undefined);
  }
}
