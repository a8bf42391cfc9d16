import { messageOf, UserError } from "../../core/errors";
import { fieldOf, type K0sSpec } from "../../core/k0s/spec";
import { script } from "../../core/quoting";
import type { Member } from "./member";
import type { Survey } from "./survey";

/** Cloud images of RHEL 10 and its rebuilds keep netfilter's modules in a package that they leave out. */
const INSTALL = 'command -v dnf >/dev/null || exit 0; exec dnf --assumeyes install "kernel-modules-extra-$(uname -r)"';

/** Makes sure that the kernel has what kube-proxy and k0s's network plugins load. */
export async function provideKernelModules(member: Member, spec: K0sSpec, seen: Survey): Promise<void> {
  if (seen.missingModules.length === 0) return;
  await member.context.step(`install kernel modules on ${member.name}`, async () => {
    const failure = await member.run(script(INSTALL), { timeoutSeconds: 600 }).then(
      () => "",
      (error: unknown) => ` dnf failed: ${messageOf(error)}.`,
    );
    const { missingModules } = await member.survey();
    if (missingModules.length === 0) return;
    const problem =
      `its kernel lacks the modules ${missingModules.join(", ")}, without which pods have no network.${failure} ` +
      "Install the package that holds them, such as kernel-modules-extra or linux-modules-extra";
    // The user's own plugin may do without them.
    if (fieldOf(spec, "network.provider") === "custom") member.context.warn(`${member.name}: ${problem}.`);
    else throw new UserError(problem);
  });
}
