import { randomBytes } from "node:crypto";
import { parse } from "yaml";
import { UserError } from "../../core/errors";
import { K0S_CONFIG } from "../../core/k0s/service";
import { fieldOf, listOf, VRRP_INSTANCES } from "../../core/k0s/spec";
import type { K0sIdentityInputs, K0sIdentityOutputs, K0sNodeInputs, K0sNodeOutputs } from "../../core/resources/k0s";
import type { Context } from "../plugin/context";
import type { Readiness } from "../plugin/resource";
import { surveyAll } from "./control-plane";
import { Member } from "./member";

/** What a cluster keeps for life, from the mark and the k0s.yaml of a controller. */
export async function recoverIdentity(
  { cluster, recoverFrom = [] }: K0sIdentityInputs,
  context: Context,
): Promise<Partial<K0sIdentityOutputs>> {
  const sightings = await surveyAll(recoverFrom.map((facts) => new Member(context, { cluster, clusterId: "" }, facts)));
  const prefix = `${context.project}/${context.stack}/`;
  const marked = sightings.filter(({ seen }) => seen?.hasData && seen.mark?.owner.startsWith(prefix));
  const [first] = marked;
  if (!first?.seen?.mark) {
    const way = "If the cluster was never made, take it out of the stack file until the recovery has ended.";
    const silences = sightings.flatMap(({ silence }) => silence ?? []);
    throw new UserError(
      [`No controller of cluster ${cluster} shows this stack's mark. ${way}`, ...silences].join("\n  "),
    );
  }
  const { clusterId, workloads } = first.seen.mark;
  if (marked.some(({ seen }) => seen?.mark?.clusterId !== clusterId)) {
    throw new UserError(`The controllers of cluster ${cluster} belong to different clusters. List those of one.`);
  }
  const config: unknown = parse(await first.member.run(["cat", K0S_CONFIG]));
  const vrrpPassword = fieldOf(listOf(config, `spec.${VRRP_INSTANCES}`)[0], "authPass");
  return {
    clusterId,
    workloadsOnControllers: workloads === true,
    ...(typeof vrrpPassword === "string" && { vrrpPassword }),
  };
}

/** A member that is not in order is left for the next `up`. */
export async function recoverNode(inputs: K0sNodeInputs, context: Context): Promise<K0sNodeOutputs & Readiness> {
  const member = Member.of(context, inputs);
  const seen = inputs.running ? await member.survey() : undefined;
  const mark = seen && member.owns(seen) ? seen.mark : undefined;
  const nonce = mark?.nonce ?? randomBytes(8).toString("hex");
  if (!seen) return { nonce, joined: true, condition: "off", ready: true };
  const ready = mark?.joined === true && mark.nonce !== undefined && seen.active;
  return {
    nonce,
    joined: mark?.joined === true,
    condition: ready ? "running" : mark ? "stopped" : "not installed",
    ready,
  };
}
