import { fieldOf, type K0sSpec, listOf } from "./spec";

const FIRST_WITHOUT_CGROUP_V1 = 35;

/** Why a member that runs pods could not start this version of k0s. */
export function cgroupRefusal(cgroupVersion: number | undefined, version: string, spec: K0sSpec): string | undefined {
  const allowed = listOf(spec, "workerProfiles").some((profile) => fieldOf(profile, "values.failCgroupV1") === false);
  const minor = Number(/^v1\.(\d+)\./.exec(version)?.[1]);
  if (cgroupVersion !== 1 || allowed || !(minor >= FIRST_WITHOUT_CGROUP_V1)) return undefined;
  return (
    `it uses cgroup v1, on which k0s ${version} runs no pods. Boot it with systemd.unified_cgroup_hierarchy=1, or stay on 1.34. ` +
    "To overrule k0s, give it the flag --ignore-pre-flight-checks and a worker profile with failCgroupV1: false"
  );
}

/** Why a member of this architecture could not balance over the controllers. */
export function balancerRefusal(architecture: string, spec: K0sSpec): string | undefined {
  const balancing = fieldOf(spec, "network.nodeLocalLoadBalancing");
  const envoy = fieldOf(balancing, "enabled") && (fieldOf(balancing, "type") ?? "EnvoyProxy") === "EnvoyProxy";
  if (architecture !== "arm" || !envoy || fieldOf(balancing, "envoyProxy.image")) return undefined;
  return (
    "it is ARMv7, for which there is no Envoy to balance over the controllers. With k0s 1.36 or later, write " +
    "config: { network: { nodeLocalLoadBalancing: { type: Traefik } } }. Otherwise set externalAddress"
  );
}
