import { UserError } from "../../core/errors";
import { changesHost, isHost } from "../../core/moving";
import { changesPool } from "../../core/pools";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import { formatBytes } from "../../core/sizes";
import { lazy } from "../../core/lazy";
import type { DiskDriver } from "../machines/disk-driver";
import { driverFor } from "../machines/drivers";
import type { Context } from "../plugin/context";
import type { Proposal, ResourceType } from "../plugin/resource";
import { inTheWay, reservePlace } from "./checks";
import { asOriginals } from "./originals";

const copy = lazy<typeof import("../copy")>(__filename, "../copy");

type Progress = "no VM" | "under way" | "ended";

/**
 * Lets a data disk change its host or pool. Its update only says where it is to lie. Its machine, which comes next and
 * can stop the guest, makes the copy, and refuses to go on without one.
 */
export function withMoves<Placement>(
  usual: ResourceType<DiskInputs<Placement>, DiskOutputs>,
  driver: DiskDriver<Placement>,
): ResourceType<DiskInputs<Placement>, DiskOutputs> {
  type Inputs = DiskInputs<Placement>;
  type State = Inputs & DiskOutputs;

  const returns = (olds: State, { config }: Context): boolean => isHost(olds.origin?.host, config);

  function kindOfMove(olds: State, proposal: Proposal<Inputs>, context: Context): "host" | "pool" | undefined {
    const { news, unknown } = proposal;
    if (!changesHost(olds, news, context.config)) return changesPool(olds, news, unknown) ? "pool" : undefined;
    return news.movedFrom !== undefined || returns(olds, context) ? "host" : undefined;
  }

  function destination(olds: State, news: Partial<Inputs>, context: Context): Partial<DiskOutputs> {
    const { host, path, device, origin } = olds;
    if (!changesHost(olds, news, context.config)) return { ...driver.relocated(news, olds), origin };
    const back = origin && returns(olds, context) ? origin : undefined;
    const place = back && driver.kind === "esxi" ? back : driver.relocated(news, olds);
    const left = origin && origin.host === news.movedFrom ? origin : { host, path, device };
    return { path: place?.path, device: place?.device, origin: left };
  }

  /** What this host has of the machine of a disk that has changed its host. With no VM, the disk has yet to be copied. */
  async function progressOf({ origin, deploymentId, machine }: State, context: Context): Promise<Progress> {
    if (!origin) return "ended";
    const vms = await driverFor(driver.kind).marked(context);
    const vm = vms.find(({ mark }) => mark.deployment === deploymentId && mark.name === machine);
    return !vm ? "no VM" : vm.mark.move ? "under way" : "ended";
  }

  async function hasLeft(context: Context, inputs: Inputs, disk: DiskOutputs): Promise<boolean> {
    if (await driver.hasRemainsOfMachine?.(context, inputs, disk)) return false;
    return !(await driver.find(context, inputs, disk))?.attached;
  }

  return {
    ...usual,

    diff(change, context) {
      const { olds, news } = change;
      const kind = kindOfMove(olds, change, context);
      if (kind === "host" && driver.kind === "esxi" && !returns(olds, context)) {
        throw new UserError(`${olds.machine}: no machine can move to ESXi. Undo the change, or remove movedFrom.`);
      }
      const verdict = usual.diff?.(
        kind === "host" ? { ...change, news: { ...news, host: olds.host } } : change,
        context,
      );
      return { ...verdict, ignores: [...(verdict?.ignores ?? []), "movedFrom"] };
    },

    preview: (proposal, olds, context) =>
      olds && kindOfMove(olds, proposal, context)
        ? destination(olds, proposal.news, context)
        : usual.preview(proposal, olds, context),

    async foresee(proposal, olds, context) {
      const kind = kindOfMove(olds, proposal, context);
      const path = kind && destination(olds, proposal.news, context).path;
      if (path) reservePlace(context, path, `${olds.name} of ${olds.machine}`);
      // Where the disk's new path is known, its machine says this, and more.
      if (kind !== "pool" || path) return;
      const { bytes } = await copy().measureDisk({ context, kind: driver.kind, path: olds.path });
      context.warn(`a change of pool: ${formatBytes(bytes)} to copy. ${olds.machine} is off meanwhile.`);
    },

    async read(olds, context) {
      const progress = await progressOf(olds, context);
      const seen = progress === "no VM" ? {} : await usual.read(olds, context);
      return seen !== "absent" && olds.origin && progress === "ended" ? { ...seen, origin: undefined } : seen;
    },

    async update(inputs, olds, attempt) {
      const kind = kindOfMove(olds, { news: inputs, unknown: new Set() }, attempt);
      const progress = await progressOf(olds, attempt);
      if (!kind && progress !== "no VM") {
        return usual.update(inputs, progress === "ended" ? { ...olds, origin: undefined } : olds, attempt);
      }
      const disk = kind ? (destination(olds, inputs, attempt) as DiskOutputs) : olds;
      // One that came with an adopted VM lies in no place of ours, and has no mark or claim.
      if (kind === "host" && olds.origin?.device === "" && returns(olds, attempt) && progress !== "no VM") {
        return { path: olds.origin.path, device: "" };
      }
      if (kind) reservePlace(attempt, disk.path, `${olds.name} of ${olds.machine}`);
      const isBackOut = kind === "host" && (inputs.movedFrom === undefined || driver.kind === "esxi");
      await driver.locked(attempt, () =>
        attempt.step(`prepare the move of the data disk ${inputs.name} of ${inputs.machine}`, async () => {
          // A retained original may still lie there, and is out of date.
          if (
            isBackOut &&
            progress === "no VM" &&
            (await hasLeft(attempt, { ...inputs, machine: olds.machine }, disk))
          ) {
            const way = driver.kind === "kvm" ? `To move it back, set movedFrom: ${olds.host}.` : "Undo the change.";
            throw new UserError(`${inputs.machine} has finished its move to ${olds.host}. ${way}`);
          }
          // Were the state to name that file, a removal would take it for this disk.
          const isOwnOriginal = isBackOut && disk.path === olds.origin?.path;
          if (kind && !isOwnOriginal && (await driver.isTaken(attempt, { ...inputs, machine: olds.machine }, disk)))
            throw inTheWay(disk.path);
          await driver.ensure(attempt, inputs, disk, { attached: true, blank: false });
        }),
      );
      return disk;
    },

    async erasures(olds, context, news) {
      if (!news) return (await usual.erasures?.(olds, context)) ?? [];
      // A plan gives what it does not know yet as a text.
      const placement = typeof news.placement === "object" ? news.placement : undefined;
      const moves = news.host === olds.host ? changesPool(olds, { ...news, placement }) : news.movedFrom === olds.host;
      if (!moves) return [];
      const found = await driver.locked(context, () => driver.erasures(context, { ...olds, retain: false }, olds));
      return asOriginals(context, found);
    },
  };
}
