import { basename } from "node:path/posix";
import { withBriefPool } from "../libvirt/brief-pool";
import { lines, Virsh } from "../libvirt/virsh";
import type { Context } from "../plugin/context";

/** Deletes a stopped domain's UEFI variables, which libvirt makes anew at its next start. */
export function deleteVariables(context: Context, file: string): Promise<void> {
  const virsh = new Virsh(context);
  return withBriefPool(context, file, async ({ name: pool, create, destroy }) => {
    await virsh.run(create);
    try {
      const isThere = lines(await virsh.run(["vol-list", "--pool", pool])).some((row) =>
        row.endsWith(`/${basename(file)}`),
      );
      if (isThere) await virsh.run(["vol-delete", "--pool", pool, "--vol", basename(file)]);
    } finally {
      await virsh.ask(destroy);
    }
  });
}
