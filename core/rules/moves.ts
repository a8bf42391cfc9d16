import type { VmLayout } from "../layout";
import type { Report } from "../mistakes";

/** Whether a move can work is for the hosts to say. These are the ones that never can. */
export function checkMoves(machines: readonly VmLayout[], report: Report): void {
  for (const { movedFrom, host, kind, pathOf } of machines) {
    const at = pathOf("movedFrom");
    if (movedFrom?.host === host) {
      report.mistake(at, host, "the same as its host", "Give the new host as `host`, and the old one here.");
    } else if (movedFrom?.kind === "esxi" && kind === "esxi") {
      const fix = "Move it to a KVM host, or remove this and raise its generation for a blank machine.";
      report.mistake(at, movedFrom.host, "a machine cannot move between ESXi hosts", fix);
    }
  }
}
