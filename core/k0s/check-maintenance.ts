import type { K0sLayout } from "../layout";
import { isInMaintenance } from "../maintenance";
import type { Report } from "../mistakes";
import { quorumOf } from "./quorum";

/** Refuses each host whose maintenance stops a controller that etcd needs, and says whether there was one. */
export function refuseMaintenanceWithoutQuorum({ name, controllers }: K0sLayout, report: Report): boolean {
  const [count, on] = [controllers.length, controllers.filter(({ running }) => running).length];
  const stopped = controllers.flatMap(({ machine }) =>
    machine.kind !== "ssh" && machine.power !== "off" && isInMaintenance(machine.hypervisor) ? machine : [],
  );
  if (on >= quorumOf(count) || stopped.length === 0) return false;

  for (const host of new Set(stopped.map((machine) => machine.host))) {
    const here = stopped.filter((machine) => machine.host === host);
    const names = here.map((machine) => machine.name).join(" and ");
    const problem =
      count === 1
        ? `this stops ${names}, the only controller of cluster ${name}, so etcd would lose its quorum`
        : `this stops ${names}, which leaves cluster ${name} ${on} of ${count} controllers, and etcd needs ${quorumOf(count)} for its quorum`;
    const fix =
      "Keep a majority of the controllers on other hosts. To stop the whole cluster instead, give every member `power: off` too.";
    report.mistake([...(here[0]?.hypervisor?.at ?? []), "maintenance"], true, problem, fix);
  }
  return true;
}
