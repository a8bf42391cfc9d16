import { messageOf } from "../../core/errors";
import type { Stack } from "../../stack/model";
import type { Deadline } from "../deadline";
import { Hosts } from "../hosts";
import { awsChecks } from "./aws";
import { type Check, type Examination, failure, type Finding, type Outcome, skipped } from "./check";
import { clusterChecks } from "./clusters";
import { esxiChecks } from "./esxi";
import { kvmChecks } from "./kvm";
import { Names } from "./names";
import { pulumiChecks } from "./pulumi";
import { sourceChecks } from "./sources";
import { machineChecks } from "./ssh";

const SUBJECTS: readonly ((examination: Examination) => Check[])[] = [
  pulumiChecks,
  kvmChecks,
  esxiChecks,
  machineChecks,
  sourceChecks,
  clusterChecks,
  awsChecks,
];

/** Runs every check that the stack calls for, all at once. */
export async function examine(stack: Stack, deadline: Deadline): Promise<Finding[]> {
  const examination = { stack, hosts: new Hosts(stack), names: new Names() };
  try {
    const checks = SUBJECTS.flatMap((subject) => subject(examination));
    return (await Promise.all(checks.map((check) => perform(check, deadline)))).flat();
  } finally {
    examination.hosts.close();
    examination.names.close();
  }
}

async function perform(check: Check, deadline: Deadline, blocker?: string): Promise<Finding[]> {
  const { subject, name, stops = "every", next = [] } = check;
  const outcome = blocker ? skipped(`it needs the ${blocker}`) : await outcomeOf(check, deadline);
  const finding = { subject, check: name, ...outcome, stops };
  const blocks = blocker ?? (["failed", "skipped"].includes(outcome.status) ? `${finding.check} check` : undefined);
  return [finding, ...(await Promise.all(next.map((later) => perform(later, deadline, blocks)))).flat()];
}

async function outcomeOf(check: Check, deadline: Deadline): Promise<Outcome> {
  try {
    const result = await deadline.meet(check.run());
    return typeof result === "string" ? { status: "ok", detail: result } : result;
  } catch (error) {
    return failure(messageOf(error), check.fix);
  }
}
