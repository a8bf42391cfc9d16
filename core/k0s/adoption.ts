import { isRecord } from "../objects";
import { K0S_DATA } from "./service";
import { changedSettings, fieldOf, fixedSettings, type K0sSpec, listOf } from "./spec";

/** Settings whose loss would remove or cut off something that runs. Keelson's k0s.yaml replaces the old one. */
const MUST_CARRY_OVER = [
  "api.externalAddress",
  "api.extraArgs",
  "controllerManager.extraArgs",
  "extensions.helm.charts",
  "featureGates",
  "network.controlPlaneLoadBalancing.enabled",
  "network.kubeProxy.disabled",
  "workerProfiles",
];

/** Why a running k0s, as `k0s status -o json` shows it, cannot be taken over with these settings. */
export function adoptionObstacles(status: unknown, spec: K0sSpec, workloads: boolean): string[] {
  const dataDir = fieldOf(status, "K0sVars.DataDir");
  const obstacles = dataDir === K0S_DATA ? [] : [`its data is in ${String(dataDir)}, not in ${K0S_DATA}`];
  const running = fieldOf(status, "ClusterConfig.spec");
  if (fieldOf(status, "Role") !== "controller" || !isRecord(running)) return obstacles;

  if (fieldOf(running, "storage.type") !== "etcd" || fieldOf(running, "storage.etcd.externalCluster")) {
    obstacles.push("it does not use k0s's own etcd");
  }
  if (listOf(status, "Args").some((flag) => /^--enable-dynamic-config(=true)?$/.test(String(flag)))) {
    obstacles.push("it uses dynamic configuration");
  }
  if (fieldOf(status, "Workloads") && !workloads) {
    obstacles.push("it runs workloads, so set controllersRunWorkloads: true");
  }
  const lost = MUST_CARRY_OVER.filter((path) => isSet(fieldOf(running, path)) && fieldOf(spec, path) === undefined);
  return [
    ...obstacles,
    ...changedSettings(fixedSettings(running), fixedSettings(spec)),
    ...lost.map((path) => `its ${path} would be lost, so copy that into the cluster's config`),
  ];
}

function isSet(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}
