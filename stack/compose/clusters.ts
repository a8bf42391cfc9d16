import type { Overrides } from "../../components/overrides";
import { lazy } from "../../core/lazy";
import { matchKind } from "../../core/names";
import { required } from "../../core/objects";
import type { ClusterSpec } from "../schema/clusters";
import type { ClusterComposition, ComposedCluster } from "./composition";
import { composeExisting } from "./existing";

const k0s = lazy<typeof import("../k0s/compose")>(__filename, "../k0s/compose");
const eks = lazy<typeof import("../eks/compose")>(__filename, "../eks/compose");

/** Each kind loads on first use, so that a stack loads only the SDKs that it needs. */
export function composeCluster(
  name: string,
  cluster: ClusterSpec,
  composition: ClusterComposition,
  overrides: Readonly<Record<string, Overrides>>,
): ComposedCluster {
  const options = required(overrides, name).addTo();
  return matchKind<ClusterSpec, ComposedCluster>(cluster, {
    k0s: (spec) => k0s().composeK0sCluster(name, spec, composition, options),
    eks: (spec) => eks().composeEks(name, spec, composition, overrides),
    existing: (spec) => composeExisting(name, spec, composition, options),
  });
}
