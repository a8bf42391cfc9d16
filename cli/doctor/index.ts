import { messageOf } from "../../core/errors";
import type { ClusterKind, HypervisorKind } from "../../core/names";
import type { Stack } from "../../stack/model";
import type { Deadline } from "../deadline";
import { Hosts } from "../hosts";
import { awsChecks } from "./aws";
import { type Check, failure, type Finding, type Outcome, skipped } from "./check";
import type { Examination } from "./examination";
import { clusterChecks } from "./clusters";
import { esxiChecks } from "./esxi";
import { kvmChecks } from "./kvm";
import { maintenanceChecks } from "./maintenance";
import { Names } from "./names";
import { pulumiChecks } from "./pulumi";
import { sourceChecks } from "./sources";
import { machineChecks } from "./ssh";

type Subject = (examination: Examination) => Check[];

const HOST_CHECKS: Record<HypervisorKind, Subject> = { kvm: kvmChecks, esxi: esxiChecks };
/** A k0s cluster has none beyond those of its machines and its downloads. */
const CLUSTER_CHECKS: Record<ClusterKind, Subject> = { k0s: () => [], existing: clusterChecks, eks: awsChecks };

const SUBJECTS: readonly Subject[] = [
  pulumiChecks,
  ...Object.values(HOST_CHECKS),
  maintenanceChecks,
  machineChecks,
  sourceChecks,
  ...Object.values(CLUSTER_CHECKS),
];

/** Runs every check that the stack calls for, all at once. */
export async function examine(stack: Stack, deadline: Deadline): Promise<Finding[]> {
  const examination = { stack, hosts: new Hosts(stack), names: new Names() };
  try {
    const checks = SUBJECTS.flatMap((subject) => subject(examination));
    return (await Promise.all(checks.map((check) => runCheckAndFollowers(check, deadline)))).flat();
  } finally {
    examination.hosts.close();
    examination.names.close();
  }
}

async function runCheckAndFollowers(check: Check, deadline: Deadline, blocker?: string): Promise<Finding[]> {
  const { subject, name, stops = "every", next = [] } = check;
  const outcome = blocker ? skipped(`it needs the ${blocker}`) : await outcomeOf(check, deadline);
  if (!outcome) return (await Promise.all(next.map((later) => runCheckAndFollowers(later, deadline)))).flat();
  const finding = { subject, check: name, ...outcome, stops };
  const blocks = blocker ?? (["failed", "skipped"].includes(outcome.status) ? `${finding.check} check` : undefined);
  return [finding, ...(await Promise.all(next.map((later) => runCheckAndFollowers(later, deadline, blocks)))).flat()];
}

async function outcomeOf(check: Check, deadline: Deadline): Promise<Outcome | undefined> {
  try {
    const result = await deadline.race(check.run());
    return typeof result === "string" ? { status: "ok", detail: result } : result;
  } catch (error) {
    return failure(messageOf(error), check.fix);
  }
}
