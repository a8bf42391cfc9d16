import type { Candidate } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { changesHost } from "../../core/moving";
import { changesPool, DEFAULT_POOL } from "../../core/pools";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import { asOriginals } from "../moving/originals";
import type { Context } from "../plugin/context";
import type { Change, ResourceType } from "../plugin/resource";
import { dataDiskCandidate, missingDisk } from "./disk";

/** What a hypervisor does for data disks that came with an adopted VM. Only `erase` changes anything. */
export interface InPlaceDriver<Placement> {
  locked<Result>(context: Context, work: () => Promise<Result>): Promise<Result>;
  /** What the disk at this path is to the VM, unless the VM lacks it or got it from Keelson. */
  roleIn(context: Context, vm: string, path: string, placement: Placement): Promise<"root" | "data" | undefined>;
  /** Its files and who needs them. No files if it is gone. */
  factsOf(context: Context, inputs: DiskInputs<Placement>, path: string): Promise<Omit<Candidate, "label">>;
  /** Erases what the gate lets through. */
  erase(context: Context, candidates: readonly Candidate[]): Promise<void>;
}

/** Keelson did not attach such a disk, so it does not know what the guest calls it. */
export function isInPlace({ device }: Pick<DiskOutputs, "device">): boolean {
  return device === "";
}

/** Such a disk moves only with its VM. It lies in no pool of the stack's, so the usual rules get the change without its pool. */
function staying<Placement, Outputs extends DiskOutputs>(
  change: Change<DiskInputs<Placement>, Outputs>,
): Change<DiskInputs<Placement>, Outputs> {
  const { olds, news, unknown } = change;
  const { machine, name, path, placement, storage } = olds;
  const leavesHost = !unknown.has("host") && news.host !== olds.host;
  if (leavesHost && (news.movedFrom !== undefined || news.host === olds.origin?.host)) return change;
  if (leavesHost || changesPool({ placement, storage }, news, unknown)) {
    const fix = leavesHost
      ? `To move it with its machine, give that movedFrom: ${olds.host}`
      : `Give the disk \`pool: ${storage?.name ?? DEFAULT_POOL}\` to leave it there`;
    throw new UserError(
      `${machine}: the data disk ${name} was adopted where it lies, at ${path}, and cannot move by itself. ${fix}.`,
    );
  }
  return { ...change, olds: { ...olds, storage: undefined }, news: { ...news, storage: undefined } };
}

/** Lets a data disk be one that its machine's adopted VM has already. It keeps its place, format and bus. */
export function withDisksInPlace<Placement, Outputs extends DiskOutputs>(
  usual: ResourceType<DiskInputs<Placement>, Outputs>,
  driver: InPlaceDriver<Placement>,
): ResourceType<DiskInputs<Placement>, Outputs> {
  type State = DiskInputs<Placement> & DiskOutputs;

  async function heldDisk(inputs: DiskInputs<Placement>, context: Context): Promise<Outputs | undefined> {
    const { vm, adopt: path, name, machine, placement } = inputs;
    if (vm === undefined || path === undefined) return undefined;
    return context.step(`look for the data disk ${name} of ${machine}`, async () => {
      const role = await driver.locked(context, () => driver.roleIn(context, vm, path, placement));
      if (role === "root") throw new UserError(`${path} is the root disk of ${vm}. Take it out of dataDisks.`);
      return role && ({ path, device: "" } as Outputs);
    });
  }

  async function candidates(olds: State, context: Context): Promise<Candidate[]> {
    const facts = await driver.factsOf(context, olds, olds.path);
    return facts.files.length > 0 ? [{ ...dataDiskCandidate(olds, olds.path), ...facts }] : [];
  }

  const exists = (olds: State, context: Context): Promise<boolean> =>
    context.step(`read the data disk ${olds.name} of ${olds.machine}`, () =>
      driver.locked(context, async () => (await candidates(olds, context)).length > 0),
    );

  const { recover } = usual;
  return {
    ...usual,
    diff(change, context) {
      const verdict = usual.diff?.(isInPlace(change.olds) ? staying(change) : change, context);
      return { ...verdict, ignores: [...(verdict?.ignores ?? []), "vm"] };
    },
    preview(proposal, olds, context) {
      // Only the host knows whether the VM has the disk.
      if (!olds && "vm" in proposal.news) return {};
      const stays = olds && isInPlace(olds) && !changesHost(olds, proposal.news, context.config);
      return stays ? olds : (usual.preview?.(proposal, olds, context) ?? {});
    },
    create: async (inputs, attempt) => (await heldDisk(inputs, attempt)) ?? usual.create(inputs, attempt),
    recover:
      recover &&
      (async (inputs, context) => {
        const held = await heldDisk(inputs, context);
        return held ? { ...held, ready: true } : recover(inputs, context);
      }),
    async read(olds, context) {
      // One that has moved lies in a pool of the stack's.
      if (!isInPlace(olds) || olds.origin) return usual.read(olds, context);
      const ready = await exists(olds, context);
      if (!ready) context.warn(`${olds.path} is gone from ${olds.host}.`);
      return { ready } as Awaited<ReturnType<typeof usual.read>>;
    },
    async update(inputs, olds, attempt) {
      const moves = olds.origin !== undefined || changesHost(olds, inputs, attempt.config);
      if (!isInPlace(olds) || moves) return usual.update(inputs, olds, attempt);
      if (!(await exists(olds, attempt))) throw missingDisk(olds.path);
      return olds;
    },
    async delete(olds, context) {
      if (!isInPlace(olds) || olds.retain) return usual.delete(olds, context);
      await context.step(`erase the data disk ${olds.name} of ${olds.machine}`, () =>
        driver.locked(context, async () => driver.erase(context, await candidates(olds, context))),
      );
    },
    async erasures(olds, context, news) {
      if (!isInPlace(olds)) return usual.erasures?.(olds, context, news) ?? [];
      if (news && (news.host === olds.host || news.movedFrom !== olds.host)) return [];
      const found = await driver.locked(context, () => candidates(news ? { ...olds, retain: false } : olds, context));
      return news ? asOriginals(context, found) : found;
    },
  };
}
