import { UserError } from "../../core/errors";
import { digestOf, type HypervisorKind } from "../../core/names";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { Membership } from "../../core/snapshots/members";
import type { GuestRecord } from "../../core/snapshots/survey";
import type { SeenVm, VmPlan } from "../machines/driver";
import { driverFor } from "../machines/drivers";
import { storedPlan } from "../machines/plan";
import type { Context } from "../plugin/context";
import type { Readiness } from "../plugin/resource";
import { snapshotDriverFor, type Surveyed } from "./driver";

export type StoredMachine = MachineInputs & MachineOutputs & Readiness;

/** A machine in the state, whose snapshots a command works on. */
export interface Subject {
  readonly kind: HypervisorKind;
  readonly stored: StoredMachine;
  readonly member?: Membership;
}

export type OpenMachine = Surveyed & { readonly plan: VmPlan };

/** The machine's VM. Throws unless it is the very one that the state describes. */
export async function findOwnVm(context: Context, { kind, stored }: Subject): Promise<{ seen: SeenVm; plan: VmPlan }> {
  const plan = storedPlan(context, stored);
  const seen = await driverFor(kind).find(context, plan);
  if (seen?.mark?.deployment !== stored.deploymentId || seen.mark.nonce !== stored.nonce) {
    throw new UserError(`${stored.host} no longer has the VM of ${stored.name}. Run: keelson up --refresh`);
  }
  return { seen, plan: { ...plan, mark: seen.mark } };
}

/** Holds the host's lock, and gives the work the VM and its snapshots. It changes nothing itself. */
export function reading<Result>(
  context: Context,
  subject: Subject,
  work: (vm: OpenMachine) => Promise<Result>,
): Promise<Result> {
  return driverFor(subject.kind).locked(context, async () =>
    work(await surveyOf(context, subject, await findOwnVm(context, subject))),
  );
}

/** As `reading`, after it has removed what an interrupted command left. */
export function changing<Result>(
  context: Context,
  subject: Subject,
  work: (vm: OpenMachine) => Promise<Result>,
): Promise<Result> {
  return driverFor(subject.kind).locked(context, async () => {
    const found = await findOwnVm(context, subject);
    const tidied = await context.step("remove what an interrupted snapshot command left", () =>
      snapshotDriverFor(subject.kind).tidy(context, found.seen),
    );
    if (tidied) context.info("Removed what an interrupted snapshot command had left.");
    return work(await surveyOf(context, subject, tidied ? await findOwnVm(context, subject) : found));
  });
}

async function surveyOf(
  context: Context,
  { kind, stored }: Subject,
  { seen, plan }: { seen: SeenVm; plan: VmPlan },
): Promise<OpenMachine> {
  const survey = await context.step(`look for the snapshots of ${stored.name}`, () =>
    snapshotDriverFor(kind).survey(context, seen, plan),
  );
  return { ...survey, plan };
}

/** In the middle of these, the VM's disks may not be the ones that count. */
export function refuseUnsettled({ stored }: Subject, { mark, unfinished }: SeenVm): void {
  const unbuilt = unfinished || stored.unbuilt || mark?.generation !== stored.generation;
  const change = mark?.move ? "move" : unbuilt && "build";
  if (change) throw new UserError(`The ${change} of ${stored.name} has not ended. Run keelson up first.`);
}

/** What the guest holds now, by the state. */
export function guestRecordOf({ stored, member }: Subject): GuestRecord {
  return {
    settings: stored.guest,
    incarnation: stored.incarnation,
    deployKey: stored.keyPending ? "" : deployKeyDigest(stored),
    controllers: member?.controllers?.length,
  };
}

export function deployKeyDigest({ deployKey }: MachineInputs): string {
  return digestOf(deployKey.publicKey).slice(0, 16);
}
