import { join } from "node:path";
import { UserError } from "../../core/errors";
import { sameValue } from "../../core/objects";
import type { K0sMembershipInputs, K0sMembershipOutputs, K0sRosterEntry } from "../../core/resources/k0s";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { adopt, nodeNameOf } from "./adopt";
import { backupName, checkBackup, takeBackup } from "./backup";
import { ControlPlane, type Sighting, surveyAll } from "./control-plane";
import { departuresFrom, hasRejoined, drainAndEvict, leavingWithMachine } from "./departures";
import { evictRebuilt } from "./evict";
import { localCopy } from "./files";
import { binaryFor } from "./install";
import { Member } from "./member";
import { refuseUnfit } from "./unfit";
import { removeUnrecorded } from "./unrecorded";

type State = K0sMembershipInputs & K0sMembershipOutputs;

const NO_CHANGE = [
  "spec",
  "bundle",
  "sources",
  "backupFolder",
  "readyTimeoutSeconds",
  "drainTimeoutSeconds",
  "daemons",
  "ownNodeIps",
] as const;

/** The step before any member joins or restarts: it checks the machines, backs up, and evicts those who have left. */
export const k0sMembership: ResourceType<K0sMembershipInputs, K0sMembershipOutputs> = {
  outputs: { roster: "secret" },
  diff: ({ news }) => ({ ignores: [...NO_CHANGE, ...(news.restore ? [] : (["restore"] as const))] }),
  preview: () => ({}),
  create: (inputs, context) => context.step(`cluster ${inputs.cluster}`, () => reconcile(inputs, undefined, context)),
  async recover(inputs, context) {
    const members = [...inputs.controllers, ...inputs.workers].map((facts) => new Member(context, inputs, facts));
    return { roster: (await surveyAll(members)).map((sighting) => entryFor(sighting, [])), ready: false };
  },
  read: async () => ({}),
  update: (inputs, olds, context) => context.step(`cluster ${inputs.cluster}`, () => reconcile(inputs, olds, context)),
  delete(olds, context) {
    // A VM's host may have been marked lost since, which a delete is not told.
    const existing = [...olds.controllers, ...olds.workers].filter(({ host }) => host === undefined);
    return context.step(`cluster ${olds.cluster}`, () => removeUnrecorded(context, olds, existing));
  },
};

async function reconcile(
  inputs: K0sMembershipInputs,
  olds: State | undefined,
  context: Context,
): Promise<K0sMembershipOutputs> {
  const plane = new ControlPlane(context, inputs);
  const members = [...plane.controllers, ...inputs.workers.map((facts) => new Member(context, inputs, facts))];
  let sightings = await surveyAll(members);
  const roster = sightings.map((sighting) => entryFor(sighting, olds?.roster ?? []));
  refuseUnfit(inputs, sightings, roster);
  if (inputs.restore && inputs.restore.request !== olds?.restore?.request)
    await checkRestore(inputs.restore.path, sightings);
  if (inputs.adopt) {
    await adopt(inputs, sightings);
    sightings = await surveyAll(members);
  }
  for (const { member, seen } of sightings) if (seen) member.refuseForeignK0s(seen);
  await fetchBinaries(inputs, sightings, context);

  const controllers = sightings.filter(({ member }) => member.facts.role === "controller");
  const departing = departuresFrom(olds?.roster ?? [], roster).filter((old) => !hasRejoined(old, sightings));
  if (!controllers.some(({ seen }) => seen?.hasData)) {
    const upgrading = olds !== undefined && !sameValue(olds.binary, inputs.binary);
    refuseBlindChange(controllers, departing, upgrading);
    // With no cluster there is nothing to leave. If it is powered off, workers are seen off by a later run.
    if (!controllers.every(({ seen }) => seen)) return { roster: [...roster, ...departing] };
    await removeUnrecorded(context, inputs, leavingWithMachine(inputs, departing));
    return { roster };
  }
  refuseMovedControllers(controllers, departing);
  await plane.startStoppedControllers(controllers);
  await evictRebuilt(plane, controllers);
  if (departing.length > 0) await drainAndEvict(plane, inputs, departing);
  await removeUnrecorded(context, inputs, leavingWithMachine(inputs, departing));
  await backUpBeforeUpgrade(plane, inputs, controllers);
  return { roster };
}

function entryFor({ member: { facts }, seen }: Sighting, before: readonly K0sRosterEntry[]): K0sRosterEntry {
  const earlier =
    before.find(({ machine }) => machine === facts.machine) ??
    before.find(({ incarnation }) => incarnation === facts.incarnation);
  const current = seen ? nodeNameOf(seen) : earlier?.nodeName;
  const isBlank = seen ? !seen.hasData : !earlier;
  const nodeName = (isBlank ? facts.nodeName : undefined) ?? current ?? facts.machine;
  return { ...facts, nodeName, address: facts.address || (earlier?.address ?? "") };
}

async function checkRestore(path: string, sightings: readonly Sighting[]): Promise<void> {
  await checkBackup(path);
  const holder = sightings.find(({ member, seen }) => member.facts.role === "controller" && seen?.hasData);
  if (!holder) return;
  throw new UserError(
    `controller ${holder.member.name} still has the cluster's data, so nothing was restored. ` +
      "Destroy the cluster first; to finish an interrupted restore, run up",
  );
}

/** A download that fails stops the run here, before any member is touched. */
async function fetchBinaries(
  inputs: K0sMembershipInputs,
  sightings: readonly Sighting[],
  context: Context,
): Promise<void> {
  const needed = sightings.flatMap(({ member, seen }) => {
    const digest = seen && binaryFor(inputs, member.name, seen);
    return digest && digest !== seen.mark?.binary ? [digest] : [];
  });
  for (const digest of new Set(needed)) await localCopy(context, inputs, digest);
}

/** The steps that follow would reset members that are still in etcd, or upgrade with no backup. */
function refuseBlindChange(
  controllers: readonly Sighting[],
  departing: readonly K0sRosterEntry[],
  upgrading: boolean,
): void {
  const matters = ({ member }: Sighting): boolean =>
    member.facts.running ? upgrading || departing.length > 0 : departing.some(({ role }) => role === "controller");
  const silent = controllers.find((sighting) => !sighting.seen && matters(sighting));
  if (!silent) return;
  throw new UserError(
    `no member is removed or upgraded until controller ${silent.member.name} answers: ${silent.silence}`,
  );
}

function refuseMovedControllers(controllers: readonly Sighting[], departing: readonly K0sRosterEntry[]): void {
  for (const { member, seen } of controllers) {
    const old = departing.find(({ role, nodeName }) => role === "controller" && nodeName === seen?.mark?.nodeName);
    if (!old || !seen?.hasData) continue;
    throw new UserError(
      `controller ${member.name} has moved from ${old.address} to ${member.facts.address}, and etcd knows it by the old address. ` +
        "Give that back to it, or rebuild it by raising its generation",
    );
  }
}

async function backUpBeforeUpgrade(
  plane: ControlPlane,
  inputs: K0sMembershipInputs,
  controllers: readonly Sighting[],
): Promise<void> {
  const begun = controllers.some(
    ({ member, seen }) => seen?.hasData && seen.mark?.binary === binaryFor(inputs, member.name, seen),
  );
  if (begun) return;
  const path = join(inputs.backupFolder, backupName(inputs.cluster, new Date()));
  await plane.context.step(`back up cluster ${inputs.cluster}`, () => takeBackup(plane, path));
  plane.context.info(`Backed up cluster ${inputs.cluster} to ${path} before changing its k0s.`);
}
