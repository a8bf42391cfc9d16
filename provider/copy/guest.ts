import { firstBootCommands } from "../../core/cloud-init/guest-scripts";
import { keepDiskNames, type RenamedDisk } from "../../core/cloud-init/moved";
import { preparationsForKvm } from "../../core/cloud-init/prepare-for-kvm";
import { script } from "../../core/quoting";
import type { Context } from "../plugin/context";
import { asRoot, type Shell } from "../ssh/shell";

/** Making an initramfs, like installing a package, can be silent for minutes. */
const SILENCE_SECONDS = 900;

/** Readies a guest that still runs on ESXi to boot on KVM. It can still boot on ESXi afterwards. */
export async function prepareGuestForKvm(
  context: Context,
  guest: Shell,
  disks: readonly RenamedDisk[],
  adopted = false,
): Promise<void> {
  const run = (what: string, argv: readonly string[]): Promise<string> =>
    context.step(`prepare ${guest.label} for KVM: ${what}`, () =>
      guest.output(asRoot(argv), { timeoutSeconds: SILENCE_SECONDS }),
    );
  for (const [what, source] of Object.entries(preparationsForKvm(adopted))) await run(what, script(source));
  if (disks.length > 0) await run("keep its disks' names", keepDiskNames(disks));
  // As at a first boot, a guest with no mirror goes without.
  for (const command of adopted ? [] : firstBootCommands("qemu-guest-agent", [])) {
    await run("install the guest agent", command);
  }
  await run("write it all to disk", ["sync"]);
}
