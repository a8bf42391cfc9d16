import { UserError } from "../../core/errors";
import type { ClusterKind } from "../../core/names";
import { mapValues, own } from "../../core/objects";
import * as k0s from "../../core/resources/k0s";
import type { RolledCluster } from "../../provider/k0s/roll/waits";
import { readStack } from "../../stack/read";
import { sourceFromFile } from "../../stack/source-file";
import type { DeployedStack } from "../deployed/stack";
import { nameOf } from "../engine/state";
import { chooseK0sCluster } from "../k0s-cluster";

const REFUSALS: Record<ClusterKind, string | undefined> = {
  k0s: undefined,
  eks: "is on EKS, whose nodes are replaced, not patched. Give a node group a newer releaseVersion, and run up",
  existing: "is an existing cluster, and Keelson has no login to its nodes. Patch them with the tool that made it",
};

/** Refuses a cluster that the stack file gives another kind than k0s. This needs no state, and no Pulumi. */
export function refuseOtherKindsIn(file: string, named: string | undefined): void {
  let kinds: Record<string, string>;
  try {
    kinds = mapValues(readStack(sourceFromFile(file)).clusters, ({ kind }) => kind);
  } catch (error) {
    // A roll goes by the state, so a mistake in the file does not hold it up.
    if (error instanceof UserError) return;
    throw error;
  }
  refuseOtherKinds(kinds, named);
}

/** The k0s cluster that the user named, or the only one, as the last `up` left it. */
export function clusterToRoll({ state, clusters }: DeployedStack, named: string | undefined): RolledCluster {
  const inputsOf = (type: string, name?: string): unknown[] =>
    state.resources
      .filter((each) => each.type === type && (name === undefined || nameOf(each) === name))
      .map(({ inputs }) => inputs);
  const found = inputsOf(k0s.K0S_MEMBERSHIP) as k0s.K0sMembershipInputs[];
  if (found.length === 0 || named !== undefined) {
    refuseOtherKinds(
      mapValues(clusters, ({ kind }) => kind),
      named,
    );
  }
  const cluster = chooseK0sCluster(found, (each) => each.cluster, named);
  // Where the network plugin is the user's, the wait is a step of its own.
  const [wait] = [k0s.K0S_READINESS, k0s.K0S_CREDENTIALS].flatMap((type) => inputsOf(type, cluster.cluster));
  return { ...cluster, usability: (wait as k0s.K0sReadinessInputs | undefined)?.usability };
}

function refuseOtherKinds(kinds: Readonly<Record<string, string>>, named: string | undefined): void {
  const name = named ?? (Object.values(kinds).includes("k0s") ? undefined : Object.keys(kinds)[0]);
  const refusal = own(REFUSALS, own(kinds, name ?? "") ?? "");
  if (refusal) throw new UserError(`Only a k0s cluster can be rolled. ${name} ${refusal}.`);
}
