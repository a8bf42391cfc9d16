/** A roll's record, which the controllers keep so that any deployer can go on with it, and the plan that follows from it. */
import { UserError } from "../errors";
import { digestOf } from "../names";
import { parseJson } from "../objects";
import type { K0sMember } from "../resources/k0s";
import { quorumOf } from "./quorum";
import { K0S_FOLDER } from "./service";

export const ROLL_RECORD = `${K0S_FOLDER}/keelson-roll.json`;
export const ROLL_FORMAT = 1;

/** What a roll does on each member: the command first. */
export interface RollAction {
  readonly command?: string;
  readonly reboot: boolean;
}

/** Tells a machine from the others through a rename, and from what it was before a rebuild. */
export type RolledMachine = Pick<K0sMember, "machine" | "address" | "incarnation">;

/** The member that a roll has taken out of service. */
export interface Turn extends RolledMachine {
  readonly stage: "draining" | "acting" | "rebooting" | "returning";
  /** Left out for a controller that runs no pods. */
  readonly node?: {
    readonly name: string;
    /** The roll cordoned it, and not a person. */
    readonly cordoned: boolean;
    readonly wasReady: boolean;
    /** How many ready pods each workload had, of those that the drain evicts. */
    readonly workloads: Readonly<Record<string, number>>;
    /** Its last report before the reboot. */
    readonly stale?: string;
  };
  /** The boot that the reboot must end. */
  readonly bootId?: string;
}

export interface RollProgress {
  readonly id: string;
  /** A digest, since a command may hold a secret. */
  readonly action: string;
  /** In ISO 8601. */
  readonly began: string;
  readonly done: readonly RolledMachine[];
  readonly turn?: Turn;
}

export interface RollRecord {
  readonly keelson: number;
  readonly clusterId: string;
  /** Rises with each write. A controller that was away holds a lower one. */
  readonly sequence: number;
  /** Left out once the roll has ended. */
  readonly roll?: RollProgress;
}

/** The newest of the controllers' records. What is not a record of this cluster counts for nothing. */
export function newestRecord(texts: readonly string[], clusterId: string): RollRecord | undefined {
  const records = texts.map((text) => parseJson(text) as RollRecord | undefined);
  const ours = records.filter((record) => record?.clusterId === clusterId) as RollRecord[];
  if (ours.some(({ keelson }) => keelson > ROLL_FORMAT)) {
    throw new UserError(`${ROLL_RECORD} was written by a newer Keelson. Upgrade Keelson`);
  }
  return ours.toSorted((a, b) => b.sequence - a.sequence)[0];
}

export function isSameMachine(a: RolledMachine, b: RolledMachine | undefined): boolean {
  return a.address === b?.address && a.incarnation === b.incarnation;
}

export interface RollPlan {
  /** What to record before the first turn. */
  readonly progress: RollProgress;
  /** In order: the member that is out of service, then controllers, then workers. */
  readonly todo: readonly K0sMember[];
  readonly done: readonly K0sMember[];
  /** Those that are meant to be off. */
  readonly skipped: readonly K0sMember[];
  /** An unfinished roll with the same action, which this one goes on with. */
  readonly resumes: boolean;
  /** An unfinished roll with another action, which this one takes the place of. */
  readonly replaces: boolean;
}

/** `members` has the controllers first. `fresh` names the roll, unless it goes on with `earlier`. */
export function planRoll(
  members: readonly K0sMember[],
  { command, reboot }: RollAction,
  earlier: RollProgress | undefined,
  fresh: Pick<RollProgress, "id" | "began">,
): RollPlan {
  const action = digestOf(command, reboot);
  const resumes = earlier?.action === action;
  const progress = resumes ? earlier : { ...fresh, action, done: [], turn: earlier?.turn && begunAnew(earlier.turn) };
  const done = members.filter((member) => progress.done.some((each) => isSameMachine(member, each)));
  const left = members.filter((member) => !done.includes(member));
  const rank = (member: K0sMember): number => (isSameMachine(member, progress.turn) ? 0 : 1);
  const todo = left.filter(({ running }) => running).toSorted((a, b) => rank(a) - rank(b));
  refuseLostQuorum(members, todo);
  const skipped = left.filter(({ running }) => !running);
  return { progress, todo, done, skipped, resumes, replaces: earlier !== undefined && !resumes };
}

function begunAnew({ stage, bootId, node, ...turn }: Turn): Turn {
  return { ...turn, stage: stage === "draining" ? stage : "acting", node: node && { ...node, stale: undefined } };
}

/** One or two controllers cannot restart without a pause, so they are not refused. */
function refuseLostQuorum(members: readonly K0sMember[], todo: readonly K0sMember[]): void {
  const controllers = members.filter(({ role }) => role === "controller");
  const off = controllers.filter(({ running }) => !running).map(({ machine }) => machine);
  const spare = controllers.length - off.length - quorumOf(controllers.length);
  if (off.length === 0 || spare > 0 || !todo.some(({ role }) => role === "controller")) return;
  throw new UserError(
    `With ${off.join(" and ")} off, taking another controller down would cost etcd its quorum. Nothing was changed. ` +
      "End the maintenance or set power: on, run up, and roll then.",
  );
}
