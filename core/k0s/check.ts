import { type K0sLayout, type K0sMemberLayout, type Layout } from "../layout";
import type { KeyPath, Report } from "../mistakes";
import { sameValue } from "../objects";
import { type Claim, claims } from "../rules/claims";
import { refuseMaintenanceWithoutQuorum } from "./check-maintenance";
import { checkK0sNetwork } from "./check-network";
import { quorumOf } from "./quorum";
import { externalAddressOf, fieldOf, RESERVED_FIELDS, sharedAddressOf } from "./spec";

export function checkK0sClusters({ clusters, machines }: Layout, report: Report): void {
  const claim = claims();
  for (const cluster of clusters) {
    checkConfig(cluster, report);
    checkMembers(cluster, claim, report);
    if (!cluster.incomplete) {
      if (!refuseMaintenanceWithoutQuorum(cluster, report)) checkControllers(cluster, report);
      checkWorkloadsOnControllers(cluster, report);
      checkNodeNames(cluster, report);
      checkApiAddresses(cluster, report);
    }
    checkK0sNetwork(cluster, machines, claim, report);
  }
}

export function checkK0sSource(
  { version, binary }: { readonly version?: unknown; readonly binary?: unknown },
  at: KeyPath,
  report: Report,
): void {
  if (version || binary) return;
  const fix = "Pin a release, such as v1.36.3+k0s.2, or give a local `binary`.";
  report.mistake([...at, "version"], undefined, "missing", fix);
}

function checkConfig({ config, spec, virtualAddress, virtualRouterId, at }: K0sLayout, report: Report): void {
  const place = (path: string): KeyPath => [...at, "config", ...path.split(".")];
  for (const path of ["spec", "apiVersion", "kind"].filter((key) => fieldOf(config, key) !== undefined)) {
    const fix = "Write only what stands under `spec`, such as `network`.";
    report.tolerated(place(path), undefined, "not a field of k0s.yaml's spec", fix);
  }
  for (const path of RESERVED_FIELDS) {
    const value = fieldOf(config, path) ?? "etcd";
    const fix = path === "api.address" ? "Give the controller an `apiAddress` under `nodes`." : "Remove it.";
    if (value !== "etcd") report.tolerated(place(path), value, "a field that Keelson manages", fix);
  }
  const balancing = "network.nodeLocalLoadBalancing.enabled";
  if (externalAddressOf(spec) && fieldOf(spec, balancing)) {
    report.mistake(place(balancing), true, "k0s refuses this beside an external address", "Keep one of the two.");
  }
  if (virtualRouterId !== undefined && !virtualAddress) {
    report.tolerated([...at, "virtualRouterId"], virtualRouterId, "applies only beside `virtualAddress`", "Remove it.");
  }
}

function checkMembers(cluster: K0sLayout, claim: Claim, report: Report): void {
  for (const list of ["controllers", "workers"] as const) {
    for (const { machine, at } of cluster[list]) {
      const other = claim(["member", machine.name], `${list} of ${cluster.name}`);
      const twin = machine.kind === "ssh" && machine.address && claim(["node", machine.address], machine.name);
      const fix = "List each machine once. To run pods on controllers, set `controllersRunWorkloads: true`.";
      if (other) report.mistake(at, machine.name, `${machine.name} is already among the ${other}`, fix);
      else if (twin) report.mistake(at, machine.name, `${twin} has the same address`, "Give each member its own.");
      if (machine.kind !== "ssh" && !machine.wait) {
        const problem = `cluster ${cluster.name} needs a machine that is up`;
        report.tolerated(machine.pathOf("wait"), false, problem, "Remove `wait: false`.");
      }
    }
  }
}

function checkControllers({ controllers, workers, spec, at }: K0sLayout, report: Report): void {
  const [place, count] = [[...at, "controllers"], controllers.length];
  const on = controllers.filter(({ running }) => running).length;
  if (count === 0) {
    report.mistake(
      place,
      undefined,
      "no controller is left",
      "List a machine that is not lost, or remove the cluster.",
    );
  } else if (on < quorumOf(count) && [...controllers, ...workers].some(({ running }) => running)) {
    const problem = `only ${on} of ${count} are powered on, and etcd needs ${quorumOf(count)}`;
    report.mistake(place, undefined, problem, "Keep a majority on, or power off every member.");
  } else if (count % 2 === 0) {
    report.warning(
      place,
      undefined,
      `${count} controllers survive no more failures than ${count - 1}`,
      "Use an odd number.",
    );
  } else if (count > 1 && !sharedAddressOf(spec)) {
    const problem = "with no shared address, the kubeconfig depends on one controller";
    report.warning(place, undefined, problem, "Set `virtualAddress` to a free address on their network.");
  }
}

function checkWorkloadsOnControllers(
  { controllersRunWorkloads, controllers, workers, at }: K0sLayout,
  report: Report,
): void {
  if (controllersRunWorkloads !== false) return;
  if (workers.length === 0) {
    const fix = "Add a worker, or remove `controllersRunWorkloads`.";
    report.warning([...at, "workers"], undefined, "nothing can run pods", fix);
  }
  for (const setting of ["labels", "taints", "kubeletArgs"] as const) {
    // A group's settings may be meant for its workers.
    const isAlone = ({ pathOf }: K0sMemberLayout): boolean =>
      !workers.some((worker) => sameValue(worker.pathOf(setting), pathOf(setting)));
    for (const { pathOf } of controllers.filter(
      (each) => Object.keys(each[setting] ?? {}).length > 0 && isAlone(each),
    )) {
      const fix = "Remove its labels, taints and kubeletArgs, or set `controllersRunWorkloads: true`.";
      report.tolerated(
        pathOf(setting).slice(0, -1),
        undefined,
        "a controller that runs no workloads is not a node",
        fix,
      );
    }
  }
}

function checkApiAddresses({ controllers, workers }: K0sLayout, report: Report): void {
  for (const { apiAddress, pathOf } of workers.filter((worker) => worker.apiAddress)) {
    report.mistake(pathOf("apiAddress"), apiAddress, "a worker has no API server", "Remove it.");
  }
  const claim = claims();
  for (const { machine, apiAddress, pathOf } of controllers) {
    const other = apiAddress && claim([apiAddress], machine.name);
    const fix = "Give each its own. For an address that stands for all, set `externalAddress` or `virtualAddress`.";
    if (other) report.warning(pathOf("apiAddress"), apiAddress, `${other} advertises it too`, fix);
  }
}

function checkNodeNames({ controllers, workers }: K0sLayout, report: Report): void {
  const claim = claims();
  for (const { machine, nodeName, kubeletArgs, pathOf } of [...controllers, ...workers]) {
    const given = { nodeName, kubeletArgs: kubeletArgs?.find((flag) => /^--node-ip=/.test(flag)) };
    for (const setting of ["nodeName", "kubeletArgs"] as const) {
      const other = given[setting] && claim([given[setting]], machine.name);
      if (!other || other === machine.name) continue;
      const fix = "Give each member its own, under the member's name.";
      report.mistake(pathOf(setting), given[setting], `${other} and ${machine.name} would share it`, fix);
    }
  }
}
