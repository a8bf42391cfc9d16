import { isInMaintenance } from "../../core/maintenance";
import { type Check, skipped } from "./check";
import type { Examination } from "./examination";

/** Says which hosts were not examined. */
export function maintenanceChecks({ stack }: Examination): Check[] {
  return Object.entries(stack.hosts)
    .filter(([, spec]) => isInMaintenance(spec))
    .map(([name]) => ({
      subject: `host ${name}`,
      name: "login",
      fix: "Take `maintenance` off the host.",
      run: async () => skipped("it is in maintenance, and is not contacted"),
    }));
}
