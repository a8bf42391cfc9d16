import { readUserData } from "../../core/cloud-init/seed";
import { messageOf } from "../../core/errors";
import { parseHostname } from "../../core/names";
import { sameValue } from "../../core/objects";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import type { Proposal, Readiness, ResourceType } from "../plugin/resource";
import { Convergence } from "./converge";
import type { Driver, SeenVm } from "./driver";
import { Guest } from "./guest";
import { fixedAddress, PLAN_KEYS, storedPlan } from "./plan";
import { judgeMachine } from "./rules";

/** A virtual machine's whole life, on the hypervisor that `driver` speaks to. */
export function machineResource<Placement, Attachment, Seen extends SeenVm>(
  driver: Driver<Placement, Attachment, Seen>,
): ResourceType<MachineInputs<Placement, Attachment>, MachineOutputs> {
  type State = MachineInputs<Placement, Attachment> & MachineOutputs;

  async function read(olds: State, context: Context): Promise<Partial<State & Readiness> | "absent"> {
    const plan = storedPlan(context, olds);
    const seen = await driver.find(context, plan);
    if (seen?.mark?.deployment !== olds.deploymentId) return "absent";
    const { cpus, memoryMiB, autostart, state } = seen;
    const shown: readonly string[] = ["cpus", "memoryMiB", "autostart"];
    const drift = driver.drift(plan, seen);
    const pending = state === "running" && drift.length === 0 && driver.needsRestart(plan, seen);
    const broken = pending || seen.unfinished || state === "paused" || drift.some((key) => !shown.includes(key));
    const addresses = await new Guest(context, driver, olds, plan).addresses(olds.addresses, state === "running");
    return {
      ...{ cpus, memoryMiB, autostart, power: state === "off" ? "off" : "on" },
      ...(addresses[0] && { address: addresses[0] }),
      ...(addresses.every(Boolean) && { addresses }),
      ...(broken && { ready: false }),
    };
  }

  async function remove(olds: State, context: Context): Promise<void> {
    const plan = storedPlan(context, olds);
    let seen = await driver.find(context, plan);
    const ours = seen?.mark?.deployment === olds.deploymentId;
    // Another creation has taken the VM over, or another stack has adopted it: its disks are no longer ours.
    if (seen && (ours ? seen.mark?.nonce !== olds.nonce : seen.uuid === olds.uuid)) return;
    if (seen && ours && seen.state !== "off") {
      const running = seen;
      const force = (): Promise<void> => driver.stop(context, running, "force");
      const keepsData = olds.dataDisks.length > 0 && olds.wait && (olds as State & Readiness).ready;
      await (keepsData ? driver.stop(context, running, "graceful").catch(force) : force());
      seen = { ...seen, state: "off" };
    }
    await driver.remove(context, plan, ours ? seen : undefined);
  }

  return {
    outputs: {
      ...{ vmName: "plain", uuid: "plain", hostname: "plain", macs: "plain", nonce: "plain", incarnation: "plain" },
      ...{ hostKey: "plain", adopted: "plain", address: "plain", addresses: "plain", guest: "plain", staged: "plain" },
    },
    check,
    diff: (change, context) => judgeMachine({ ...change }, driver.growsOnline === true, context),
    preview,
    create: (inputs, attempt) => new Convergence(driver, attempt, inputs).run(),
    read,
    update: (inputs, olds, attempt) => new Convergence(driver, attempt, inputs, olds).run(),
    delete: (olds, context) => driver.locked(context, () => remove(olds, context)),
  };
}

/** For programs that use the components directly, with no stack file and so no `keelson check`. */
function check({ news }: Proposal<MachineInputs>): [string, string][] {
  const failures: [string, string][] = [];
  const test = (key: keyof MachineInputs, parse: () => unknown): void => {
    try {
      if (news[key] !== undefined) parse();
    } catch (error) {
      failures.push([key, messageOf(error)]);
    }
  };
  test("name", () => parseHostname(news.name ?? ""));
  test("userData", () => readUserData(news.userData ?? ""));
  for (const key of ["cpus", "memoryMiB", "diskMiB"] as const) {
    const value = news[key] ?? 1;
    if (!Number.isInteger(value) || value < 1) failures.push([key, "must be a whole number above 0"]);
  }
  if (news.image?.path === "" && news.adopt === undefined) failures.push(["image", "only an adopted VM needs none"]);
  return failures;
}

/** Whatever the change leaves alone stays known, so that nothing built on the machine previews as replaced. */
function preview(
  { news, unknown }: Proposal<MachineInputs>,
  olds: (MachineInputs & MachineOutputs & Partial<Readiness>) | undefined,
): Partial<MachineOutputs> {
  const fixed = news.nics?.map(fixedAddress) ?? [undefined];
  const fromInputs = {
    address: fixed[0],
    addresses: fixed.every((address) => address !== undefined) ? fixed : undefined,
  };
  if (!olds) return fromInputs;

  const same = (key: keyof MachineInputs): boolean => !unknown.has(key) && sameValue(olds[key], news[key]);
  const { vmName, uuid, hostname, nonce, incarnation, hostKey, adopted } = olds;
  const primaryKept =
    news.nics !== undefined && sameValue(olds.nics[0]?.network, news.nics[0]?.network) && olds.guest.address === "";
  return {
    ...{ vmName, uuid, hostname, nonce },
    ...(same("generation") && { incarnation, hostKey, adopted }),
    ...(olds.ready && PLAN_KEYS.every(same) && { staged: olds.staged }),
    ...(same("nics") && { macs: olds.macs }),
    address: fromInputs.address ?? (primaryKept && olds.address ? olds.address : undefined),
    addresses: fromInputs.addresses ?? (same("nics") && olds.address ? olds.addresses : undefined),
  };
}
