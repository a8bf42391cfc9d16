import { UserError } from "../../core/errors";
import type { ClusterSpec } from "../schema/clusters";
import type { ClusterComposition, ComposedCluster } from "./composition";

/** Each kind loads on first use, so that a stack loads only the SDKs that it needs. */
export function composeCluster(name: string, cluster: ClusterSpec, _composition: ClusterComposition): ComposedCluster {
  switch (cluster.kind) {
    default:
      throw new UserError(`${name}: this kind of cluster is not supported.`);
  }
}
