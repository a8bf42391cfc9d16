import { randomBytes } from "node:crypto";
import type { Candidate } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { K0S_DATA } from "../../core/k0s/service";
import { changedSettings, fixedSettings } from "../../core/k0s/spec";
import { script } from "../../core/quoting";
import type { K0sNodeInputs, K0sNodeOutputs } from "../../core/resources/k0s";
import { k0sDataOf } from "../erasing/k0s";
import type { Context } from "../plugin/context";
import type { Attempt, ResourceType } from "../plugin/resource";
import { ConnectionError } from "../ssh/shell";
import type { ControlPlane } from "./control-plane";
import { uninstall } from "./install";
import { Join } from "./join";
import { Member } from "./member";
import { observe } from "./observe";
import { recoverNode } from "./recover";
import { withSharedPlane } from "./shared-plane";

type State = K0sNodeInputs & K0sNodeOutputs;

/** What a join depends on, and what a delete needs to be current. The rest is the rollout's business. */
const OWN_INPUTS: readonly (keyof K0sNodeInputs)[] = [
  "clusterId",
  "machine",
  "role",
  "host",
  "address",
  "login",
  "incarnation",
  "running",
];

/** A machine's place in its cluster: k0s is installed there, has joined, and runs. */
export const k0sNode: ResourceType<K0sNodeInputs, K0sNodeOutputs> = {
  outputs: { nonce: "plain", joined: "plain", condition: "plain" },

  diff({ olds, news, changed }) {
    if (news.role !== undefined && news.role !== olds.role) {
      throw new UserError(
        `${olds.machine} cannot become a ${news.role} in one step. Take it out of the cluster, run up, and add it again.`,
      );
    }
    const [fixed] = olds.joined && news.spec ? changedSettings(fixedSettings(olds.spec), fixedSettings(news.spec)) : [];
    if (fixed) throw new UserError(`cluster ${olds.cluster}: ${fixed}. Put it back, or make a new cluster.`);
    const matters = (key: keyof K0sNodeInputs): boolean =>
      OWN_INPUTS.includes(key) || (key === "restore" && !!news.restore);
    return { ignores: [...changed].filter((key) => !matters(key)) };
  },

  preview: ({ news }, olds) =>
    news.running === false ? { ...olds, condition: "off" } : { ...olds, joined: true, condition: "running" },

  create: (inputs, attempt) =>
    converge(inputs, { nonce: randomBytes(8).toString("hex"), joined: false, condition: "not installed" }, attempt),
  async update(inputs, olds, attempt) {
    // A new name, address or login needs no visit, and a new address may wait for a restart that the rollout makes.
    const sameMember = (["clusterId", "incarnation", "running"] as const).every((key) => olds[key] === inputs[key]);
    return olds.ready && sameMember && !inputs.restore ? olds : converge(inputs, olds, attempt);
  },

  recover: (inputs, context) => context.step(`look at k0s on ${inputs.machine}`, () => recoverNode(inputs, context)),

  async read(olds, context) {
    if (!olds.running) return {};
    const condition = await context.step(`look at k0s on ${olds.machine}`, () => conditionOf(olds, context));
    return condition === "running" ? { condition } : { condition, ready: false };
  },

  delete: (olds, context) => context.step(`remove k0s from ${olds.machine}`, () => remove(olds, context)),
  erasures: async (olds, context, news) => (news ? [] : erasures(olds, context)),
};

async function converge(
  inputs: K0sNodeInputs,
  { nonce, joined, condition }: K0sNodeOutputs,
  attempt: Attempt<K0sNodeOutputs>,
): Promise<K0sNodeOutputs> {
  if (!inputs.running) return { nonce, joined, condition: "off" };
  const member = Member.of(attempt, inputs);
  const seen = await attempt.step(`look at k0s on ${inputs.machine}`, () => member.survey());
  member.refuseForeignK0s(seen);
  attempt.checkpoint({ nonce, joined, condition: "joining" });
  const join = (plane?: ControlPlane): Promise<void> =>
    new Join(attempt, inputs, joined, plane).run(seen, nonce, { stalled: condition === "not serving" });
  await attempt.step(`bring ${inputs.machine} into cluster ${inputs.cluster}`, () =>
    inputs.role === "worker" ? withSharedPlane(attempt, inputs, join) : join(),
  );
  return { nonce, joined: true, condition: "running" };
}

/** A node is never absent: the state's memory of it is what keeps an empty cluster from taking a lost one's place. */
async function conditionOf(olds: State, context: Context): Promise<K0sNodeOutputs["condition"]> {
  const member = Member.of(context, olds);
  const { seen, node } = await observe(member);
  if (seen instanceof ConnectionError) {
    // Its machine reports why, and a machine that was stopped or deleted by hand must not fail the refresh.
    context.warn(`k0s on ${member.name} could not be asked: ${seen.message}`);
    return "unreachable";
  }
  if (!seen.mark || !member.owns(seen) || !seen.hasData || !seen.role) return "not installed";
  // A worker's k0s gives no status until five seconds after it has started the kubelet.
  const isStarting = olds.role === "worker" && !seen.awaitsRestart && typeof node === "object" && node.ready;
  if (!seen.active || !(seen.runningVersion || isStarting)) return "stopped";
  if (olds.role === "controller" && !(await member.serves())) return "not serving";
  return node === "missing" ? "node missing" : "running";
}

async function remove(olds: State, context: Context): Promise<void> {
  const member = Member.of(context, olds);
  const seen = await member.trySurvey("files");
  if (seen instanceof ConnectionError) {
    if (olds.host !== undefined)
      return context.warn(`${seen.message}. Its k0s stays there until the machine is deleted.`);
    throw new UserError(
      `${seen.message}. If it is gone for good, keep it in the stack file with lost: true, and run up`,
    );
  }
  if (!member.owns(seen) || seen.mark?.nonce !== olds.nonce) return;
  await uninstall(member);
}

async function erasures(olds: State, context: Context): Promise<Candidate[]> {
  const member = Member.of(context, olds);
  const usage = olds.running ? await member.run(script('du -sxk "$1" || true', K0S_DATA)).catch(() => "") : "";
  return [{ ...k0sDataOf(member, olds.cluster), bytes: parseInt(usage) * 1024 || undefined }];
}
