/** The near end of a move between hosts, which is always KVM. */
import { basename, dirname } from "node:path/posix";
import { seedImage } from "../../core/cloud-init/iso";
import { movedSeed } from "../../core/cloud-init/moved";
import { UserError } from "../../core/errors";
import { disksOf } from "../../core/libvirt/hardware";
import { diskFolder, machineVolumes, parseClaim } from "../../core/libvirt/volumes";
import { describeOwner } from "../../core/owner-mark";
import { copyDisks } from "../copy";
import type { Seen } from "../esxi/find";
import type { SeenVm } from "../machines/driver";
import type { HostMove } from "../moving/between-hosts";
import { changedDevices, type End } from "../moving/end";
import { type DiskMove, type HeldDisk, labelOf } from "../moving/mover";
import { arrivingDomain, checkArrivingDomain, isDomain } from "./arriving-domain";
import { carryFiles, carryFirmwareState, checkFirmwareState } from "./firmware-state";
import { noteCopies, notesOfHandover } from "./copies";
import type { KvmPlan } from "./inspect-domain";
import { define } from "./mover";
import { Pool } from "./pool";
import { inFolder } from "./small-files";
import { surveyStorage } from "./survey-storage";
import { INPUT } from "./virsh";

/** A destination is empty while a preview does not know its pool. */
export function destinationsOf(near: End, there: SeenVm, disks: readonly HeldDisk[]): DiskMove[] {
  const { mark, hostname, placement, dataDisks } = near.plan as KvmPlan;
  const { root } = machineVolumes(mark.deployment, hostname, there.mark?.generation);
  const folder = diskFolder(placement);
  return disks.map((disk) => ({
    ...disk,
    to: dataDisks.find(({ name }) => name === disk.name)?.path ?? (folder && `${folder}/${root}`),
  }));
}

export async function checkArrival(
  move: HostMove,
  there: SeenVm,
  moves: readonly DiskMove[],
  occasion: "preview" | "run",
): Promise<void> {
  const { context, driver, plan } = move.near;
  const namesake = await driver.find(context, plan);
  if (namesake) throw new UserError(`a VM named ${namesake.vmName} exists, and ${describeOwner(namesake.mark)}.`);
  if (!moves.some(({ name }) => name === undefined)) {
    throw new UserError(
      `the VM on ${move.far.host} lacks the root disk that Keelson made or adopted. Attach it again.`,
    );
  }
  await refuseSharedStorage(move, moves);
  const storage = await surveyStorage(context);
  // A disk that is new in this run has been made by now. Any other is the far VM's, or it would stay behind.
  const lacking = plan.dataDisks.filter(({ name }) => !moves.some((each) => each.name === name));
  const missing = lacking.find(({ path }) => occasion === "run" && !storage.exists(path));
  if (missing) {
    throw new UserError(
      `the VM on ${move.far.host} lacks the data disk ${missing.name}. Undo the move, and run up with --refresh first.`,
    );
  }
  await checkArrivingDomain(move, there, moves);
  await checkFirmwareState(move, there);
}

/** A file that both hosts see would be in the way of its own copy, and must not be taken for a leftover. */
async function refuseSharedStorage({ near, far }: HostMove, moves: readonly DiskMove[]): Promise<void> {
  if (far.kind !== "kvm") return;
  const claimsIn = async ({ context }: End, path: string): Promise<string[]> => {
    const pool = path ? await Pool.find(context, dirname(path)) : undefined;
    return pool?.facts.active ? (await pool.volumes()).filter((name) => parseClaim(name)?.kind === "pool") : [];
  };
  for (const { path, to } of moves.filter((each) => basename(each.path) === basename(each.to))) {
    const [theirs, ours] = [await claimsIn(far, path), await claimsIn(near, to)];
    if (!theirs.some((claim) => ours.includes(claim))) continue;
    throw new UserError(
      `${dirname(to)} is the very storage that ${far.host} has ${path} in, and a move needs room of its own. ` +
        "Give the machine a pool that only its new host has.",
    );
  }
}

/** An adopted VM that Keelson never seeded gets no seed, which would make it run a first boot. */
function seedPathOf(plan: KvmPlan, there: SeenVm): string[] {
  const hasSeed = isDomain(there)
    ? disksOf(there.definition).some(({ role }) => role === "seed")
    : !there.mark?.adopted;
  return hasSeed ? [`${plan.placement.folder}/${machineVolumes(plan.mark.deployment, plan.hostname).seed}`] : [];
}

/** Holds no lock while it copies, which may take hours. */
export async function copyMachine(move: HostMove, there: SeenVm, moves: readonly DiskMove[]): Promise<void> {
  const { near, far } = move;
  const plan = near.plan as KvmPlan;
  const paths = [...moves.map(({ to }) => to), ...seedPathOf(plan, there)];
  await near.step(`make room for ${near.machine}`, () => noteCopies(near.context, plan, paths));
  await copyDisks(
    moves.map(({ name, path, format, to }) => ({
      label: labelOf({ name }, near.machine),
      from: { context: far.context, kind: far.kind, path, format },
      to: { context: near.context, kind: "kvm", path: to },
      refresh: true,
    })),
  );
  for (const path of seedPathOf(plan, there)) await copySeed(move, there, path);
  await carryFirmwareState(move, there);
}

async function copySeed(move: HostMove, there: SeenVm, path: string): Promise<void> {
  const { near, far } = move;
  const { context, plan } = near;
  if (isDomain(there)) {
    const from = disksOf(there.definition).find(({ role }) => role === "seed")?.path ?? "";
    return carryFiles(move, dirname(from), dirname(path), (name) =>
      name === basename(from) ? basename(path) : undefined,
    );
  }
  const seed = movedSeed((there as Seen).vmx, changedDevices(far.plan, plan));
  await near.step(`write the seed of ${near.machine}`, () =>
    inFolder(context, dirname(path), (folder) => folder.write(basename(path), seedImage(seed))),
  );
}

/** The VM is left off. Its usual convergence fits and starts it. */
export async function defineMachine(move: HostMove, there: SeenVm, moves: readonly DiskMove[]): Promise<void> {
  const { context } = move.near;
  const plan = { ...(move.near.plan as KvmPlan), mark: { ...move.near.plan.mark, generation: there.mark?.generation } };
  const home = await Pool.open(context, plan.placement.folder);
  const { console } = machineVolumes(plan.mark.deployment, plan.hostname);
  const log = (await home.volumes()).includes(console) ? [] : [home.createEmpty(console)];
  const paths = [...moves.map(({ to }) => to), ...seedPathOf(plan, there)];
  const { before, after } = await notesOfHandover(context, plan, paths);
  const definition = await arrivingDomain(move, there, moves);
  await define(context, definition, [before, { commands: log }, { commands: [["define", INPUT]] }, after]);
}
