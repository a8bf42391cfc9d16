import { UserError } from "../../core/errors";
import type { ClusterSpec } from "../schema/clusters";
import type { ClusterComposition, ComposedCluster } from "./composition";
import { composeExisting } from "./existing";

/** Each kind loads on first use, so that a stack loads only the SDKs that it needs. */
export function composeCluster(name: string, cluster: ClusterSpec, composition: ClusterComposition): ComposedCluster {
  switch (cluster.kind) {
    case "existing":
      return composeExisting(name, cluster, composition);
    default:
      throw new UserError(`${name}: this kind of cluster is not supported.`);
  }
}
