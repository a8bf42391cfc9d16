import { UserError } from "../core/errors";

/** The cluster that the user named, or the only one that there is. */
export function chooseK0sCluster<Cluster>(
  clusters: readonly Cluster[],
  nameOf: (cluster: Cluster) => string,
  named: string | undefined,
): Cluster {
  const [chosen, another] = clusters.filter((cluster) => named === undefined || nameOf(cluster) === named);
  if (chosen !== undefined && another === undefined) return chosen;
  if (clusters.length === 0) throw new UserError("The stack has no k0s cluster.");
  const problem = named === undefined ? "The stack has several k0s clusters" : `The stack has no k0s cluster ${named}`;
  throw new UserError(`${problem}. Name one of: ${clusters.map(nameOf).join(", ")}.`);
}
