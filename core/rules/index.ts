import { checkEsxiMachines } from "../esxi/check";
import { checkK0sClusters } from "../k0s/check";
import { type Layout, type VmLayout, vmsAmong } from "../layout";
import { checkKvmMachines } from "../libvirt/check";
import type { Report } from "../mistakes";
import type { HypervisorKind } from "../names";
import { checkAddresses } from "./addresses";
import { checkDevices } from "./devices";
import { checkHosts, checkMachines } from "./machines";
import { checkMoves } from "./moves";
import { checkPools } from "./pools";
import { checkUserData } from "./user-data";

const HYPERVISOR_RULES: Readonly<Record<HypervisorKind, (machines: readonly VmLayout[], report: Report) => void>> = {
  kvm: checkKvmMachines,
  esxi: checkEsxiMachines,
};

/** Every rule that looks across hosts, machines and k0s clusters. Each single value must be well formed. */
export function checkLayout(layout: Layout, report: Report): void {
  checkMachines(layout.machines, report);
  checkHosts(layout.hosts, report);
  checkPools(layout, report);
  checkAddresses(layout.machines, report);
  checkUserData(vmsAmong(layout.machines), report);
  const placed = vmsAmong(layout.machines).filter(({ hypervisor }) => hypervisor);
  checkDevices(placed, report);
  checkMoves(placed, report);
  for (const [kind, check] of Object.entries(HYPERVISOR_RULES)) {
    check(
      placed.filter((machine) => machine.kind === kind),
      report,
    );
  }
  checkK0sClusters(layout, report);
}
