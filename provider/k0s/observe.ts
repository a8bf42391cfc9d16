import type { KubeNode } from "../../core/k0s/nodes";
import { stableJson } from "../../core/objects";
import { perHost } from "../per-host";
import { ConnectionError } from "../ssh/shell";
import { ownNode } from "./kube-nodes";
import type { Member } from "./member";
import type { Survey } from "./survey";

export interface Observation {
  readonly seen: Survey | ConnectionError;
  readonly node: KubeNode | "missing" | "unknown";
}

const underWayOn = perHost(() => new Map<string, Promise<Observation>>());

/** What a refresh learns of a member. The engine reads its two resources side by side, and they share one look. */
export function observe(member: Member): Promise<Observation> {
  const { machine, role, address, login, running } = member.facts;
  // After a failed run, the two may have different facts in the state.
  const key = stableJson([member.owner.clusterId, machine, role, address, login, running]);
  const underWay = underWayOn(member.context);
  const observation = underWay.get(key) ?? look(member).finally(() => underWay.delete(key));
  underWay.set(key, observation);
  return observation;
}

async function look(member: Member): Promise<Observation> {
  const seen = await member.trySurvey();
  if (seen instanceof ConnectionError || !seen.mark?.workloads || !member.owns(seen) || !seen.hasData) {
    return { seen, node: "unknown" };
  }
  return { seen, node: await ownNode(member, seen.mark.nodeName) };
}
