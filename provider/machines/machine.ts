import type { Candidate } from "../../core/erasing";
import { DEVICE_FIELDS } from "../../core/machine-fields";
import { sameValue } from "../../core/objects";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import { End } from "../moving/end";
import { foreseeMove } from "../moving/foresee";
import { dropMoveLeftovers, moveErasures, removeFormerVm } from "../moving/removal";
import type { Context } from "../plugin/context";
import type { Proposal, Readiness, ResourceType } from "../plugin/resource";
import { Convergence } from "./converge";
import type { Driver, SeenVm } from "./driver";
import { Guest } from "./guest";
import { fixedAddresses, PLAN_KEYS, storedPlan } from "./plan";
import { recoverMachine } from "./recover";
import { isRebuildAsked, lacksRoot, needsBuild, refuseIfProtected, stopForErasure } from "./root-disk";
import { judgeMachine } from "./rules";
import { mistakesInUserData } from "./user-data";

/** A virtual machine's whole life, on the hypervisor that `driver` speaks to. */
export function machineResource<Placement, Attachment, Seen extends SeenVm>(
  driver: Driver<Placement, Attachment, Seen>,
): ResourceType<MachineInputs<Placement, Attachment>, MachineOutputs> {
  type State = MachineInputs<Placement, Attachment> & MachineOutputs;

  const endOf = (olds: State, context: Context): End => new End(context, driver.kind, storedPlan(context, olds));

  async function read(olds: State, context: Context): Promise<Partial<State & Readiness> | "absent"> {
    const plan = storedPlan(context, olds);
    const seen = await driver.find(context, plan);
    if (!seen && olds.move) return { ready: false };
    if (!seen) {
      // Forgetting the machine would let a blank one take the place of what is left of it.
      const roots = await driver.rootGenerations(context, plan);
      return roots?.length === 0 && !olds.protect && !olds.adopted ? "absent" : { ready: false };
    }
    if (seen.mark?.deployment !== olds.deploymentId) return "absent";
    const { cpus, memoryMiB, autostart, state } = seen;
    const shown: readonly string[] = ["cpus", "memoryMiB", "autostart"];
    const drift = driver.drift(plan, seen);
    const pending = state === "running" && drift.length === 0 && driver.needsRestart(plan, seen);
    const stage = seen.mark.move?.stage;
    // A moved machine that is meant to be off keeps its originals until it has answered.
    const moving =
      stage !== undefined && !(olds.power === "off" && olds.wait && ["arrived", "relocated"].includes(stage));
    const unsettled = pending || moving || seen.unfinished || seen.mark.provisional || lacksRoot(seen);
    const broken = unsettled || state === "paused" || drift.some((key) => !shown.includes(key));
    const changed = DEVICE_FIELDS.filter((field) => drift.includes(field));
    if (changed.length > 0) context.warn(`the VM differs in ${changed.join(" and ")}. The next up puts that right.`);
    const guest = new Guest(context, driver, olds, { ...plan, mark: seen.mark });
    const addresses = await guest.addresses(olds.addresses, state === "running");
    return {
      cpus,
      memoryMiB,
      autostart,
      power: state === "off" ? "off" : "on",
      ...(addresses[0] && { address: addresses[0] }),
      ...(addresses.every(Boolean) && { addresses }),
      ...(olds.move && !stage && { move: undefined }),
      ...(broken && { ready: false }),
    };
  }

  /** The VM if it is ours. Nothing at all if another creation or stack has taken it over, with its disks. */
  async function findOwn(olds: State, context: Context): Promise<{ seen?: Seen } | undefined> {
    const seen = await driver.find(context, storedPlan(context, olds));
    const ours = seen?.mark?.deployment === olds.deploymentId;
    if (seen && (ours ? seen.mark?.nonce !== olds.nonce : seen.uuid === olds.uuid)) return undefined;
    return { seen: ours ? seen : undefined };
  }

  async function remove(olds: State, context: Context): Promise<void> {
    const own = await findOwn(olds, context);
    if (!own) return;
    const { seen } = own;
    refuseIfProtected(context, olds.name);
    await dropMoveLeftovers(endOf(olds, context), olds, seen);
    if (seen && seen.state !== "off") await stopForErasure(context, driver, seen);
    await driver.remove(context, storedPlan(context, olds), seen);
  }

  async function erasures(olds: State, context: Context, news?: Partial<State>): Promise<Candidate[]> {
    const generation = news?.generation ?? olds.generation;
    if (news && !isRebuildAsked(olds, generation)) return [];
    const own = await findOwn(olds, context);
    if (!own || (news && !needsBuild(own.seen, generation))) return [];
    return driver.erasures(
      context,
      storedPlan(context, { ...olds, generation }),
      own.seen,
      news ? "rebuild" : "removal",
    );
  }

  return {
    outputs: {
      vmName: "plain",
      uuid: "plain",
      hostname: "plain",
      macs: "plain",
      nonce: "plain",
      incarnation: "plain",
      hostKey: "plain",
      adopted: "plain",
      address: "plain",
      addresses: "plain",
      guest: "plain",
      staged: "plain",
      retired: "private",
      unbuilt: "private",
      keyPending: "private",
      move: "private",
      relocations: "private",
    },
    secretInputs: ["userData", "formerHost"],
    copies: { staged: [...DEVICE_FIELDS, "formerHost"], move: ["formerHost"] },
    check,
    recover: (inputs, context) => recoverMachine(driver, context, inputs),
    diff: (change, context) => judgeMachine({ ...change }, driver, context),
    preview,
    foresee: (proposal, olds, context) => foreseeMove(driver.kind, context, proposal, olds),
    create: (inputs, attempt) => new Convergence(driver, attempt, inputs).run(),
    read,
    update: (inputs, olds, attempt) => new Convergence(driver, attempt, inputs, olds).run(),
    async delete(olds, context) {
      if (olds.move) refuseIfProtected(context, olds.name);
      await removeFormerVm(endOf(olds, context), olds);
      await driver.locked(context, () => remove(olds, context));
    },
    erasures: async (olds, context, news) => [
      ...(await driver.locked(context, () => erasures(olds, context, news))),
      ...(await moveErasures(endOf(olds, context), olds, news)),
    ],
  };
}

/** What the rules in core/ cannot see before the plugin is asked. */
function check({ news }: Proposal<MachineInputs>): [string, string][] {
  if (news.image?.path === "" && news.adopt === undefined) return [["image", "only an adopted VM needs none"]];
  const unnamed = news.dataDisks?.find(({ device, mount }) => device === "" && mount);
  if (unnamed) return [["dataDisks", `${unnamed.name} was adopted where it lies, so mount it in the guest yourself`]];
  return mistakesInUserData(news).map((message) => ["userData", message]);
}

/** Whatever the change leaves alone stays known, so that nothing built on the machine previews as replaced. */
function preview(
  { news, unknown }: Proposal<MachineInputs>,
  olds: (MachineInputs & MachineOutputs & Partial<Readiness>) | undefined,
): Partial<MachineOutputs> {
  const fixed = news.nics ? fixedAddresses(news.nics) : [undefined];
  const fromInputs = {
    address: fixed[0],
    addresses: fixed.every((address) => address !== undefined) ? fixed : undefined,
  };
  if (!olds) return fromInputs;

  const same = (key: keyof MachineInputs): boolean => !unknown.has(key) && sameValue(olds[key], news[key]);
  const { vmName, uuid, hostname, nonce, incarnation, hostKey, adopted } = olds;
  // Each host leases the addresses of its own networks.
  const sameLeases =
    same("host") || !olds.nics.some(({ behindHost }) => behindHost) || (news.movedFrom === undefined && !olds.move);
  const isStaged = olds.ready && !olds.move && !olds.staged.from && (same("host") || news.movedFrom === undefined);
  const primaryKept =
    sameLeases &&
    news.nics !== undefined &&
    sameValue(olds.nics[0]?.network, news.nics[0]?.network) &&
    olds.guest.address === "";
  return {
    vmName,
    uuid,
    hostname,
    nonce,
    ...(same("generation") && { incarnation, hostKey, adopted }),
    ...(isStaged && PLAN_KEYS.every(same) && { staged: olds.staged }),
    ...(same("nics") && { macs: olds.macs }),
    address: fromInputs.address ?? (primaryKept && olds.address ? olds.address : undefined),
    addresses: fromInputs.addresses ?? (sameLeases && same("nics") && olds.address ? olds.addresses : undefined),
  };
}
