import type { Wiring } from "../../core/import/found";
import { forgetCommand } from "../../core/import/terraform-forget";
import { formatYaml } from "../../core/import/yaml-insert";
import { printable } from "../../provider/printable";
import { columns } from "../text";
import type { ImportPlan, Selection } from "./plan";
import type { Handover } from "./terraform";

export interface Outcome {
  readonly file: string;
  readonly dryRun: boolean;
  readonly selection: Selection;
  readonly plan: ImportPlan;
  readonly handover?: Handover;
}

export function formatOutcome({ file, dryRun, selection, plan, handover }: Outcome): string {
  const { machines, networks, pinned, skipped, additions } = plan;
  const added = [
    ...machines.map(({ name, vm }) => [`machine ${name}`, `the VM ${JSON.stringify(vm.vmName)} on ${vm.host}`]),
    ...[...networks].map(([name, wiring]) => [`network ${name}`, describeWiring(wiring)]),
    ...pinned.map((name) => [`networks of ${name}`, "the one that it has, which is no longer the stack's only one"]),
  ];
  const leftovers = [
    ...machines.flatMap(({ name, leftovers }) => leftovers.map((leftover) => `${name}: ${leftover}`)),
    ...selection.leftovers,
  ];
  const reasons = skipped.map(({ vm, reason }) => `${JSON.stringify(vm.vmName)} on ${vm.host}: ${reason}`);
  const parts = [
    added.length > 0
      ? list(`${dryRun ? "Would add" : "Added"} to ${file}:`, columns(added))
      : `Nothing to add to ${file}.`,
    dryRun && added.length > 0 && formatYaml({ config: additions }),
    list("Not in the stack file, and left as it is:", leftovers),
    list("Skipped:", reasons),
    !dryRun &&
      machines.length > 0 &&
      "The machines are protected, and no host was changed. To write their owner marks, run: keelson up",
    ...(handover ? describeHandover(handover, dryRun) : []),
  ];
  return printable(parts.filter(Boolean).join("\n\n"));
}

function describeHandover({ forget, keep }: Handover, dryRun: boolean): (string | false)[] {
  return [
    forget.length > 0 &&
      `${dryRun ? "After the import" : "Then"}, make Terraform forget them and all that they need. This deletes nothing:\n\n` +
        `  ${forgetCommand(forget)}\n\n` +
        "Take them out of the .tf files too, or the next apply tries to make them anew. Until Terraform has forgotten " +
        "them, an apply or destroy there can still delete them.",
    list("Left to Terraform:", columns(keep.map(({ address, reason }) => [address, reason]))),
  ];
}

function describeWiring({ bridge, vlan, libvirtNetwork, portGroup }: Wiring): string {
  if (bridge) return `the bridge ${bridge}${vlan ? `, VLAN ${vlan}` : ""}`;
  return portGroup ? `the port group ${JSON.stringify(portGroup)}` : `the libvirt network ${libvirtNetwork}`;
}

function list(heading: string, lines: readonly string[]): string | false {
  return lines.length > 0 && [heading, ...lines.map((line) => `  ${line}`)].join("\n");
}
