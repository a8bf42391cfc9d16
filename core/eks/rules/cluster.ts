import type { PlannedWorkload } from "../../kubernetes/workloads";
import { grantsOf } from "../access";
import { eksVersion, kmsKeyArn, policyArn } from "../fields";
import { MAX_CLUSTER_NAME } from "../names";
import type { NamedEks } from "../spec";
import { checkGrants } from "./access";
import { checkAdoption } from "./adoption";
import { checkCapacity, checkPlacement } from "./compute";
import { checkCoreAddons } from "./core-addons";
import { checkIdentities, checkPermissionSets } from "./iam";
import { checkEksNetwork } from "./network";
import { checkDisk, checkNodeGroup } from "./node-group";
import { checkEksPatterns } from "./patterns";
import type { EksReport } from "./report";

export const NAME_TOO_LONG = "the name is too long for IAM: its roles' names would pass 64 characters";

export interface Surroundings {
  /** Every EKS cluster of the stack, this one included. Of two that clash, the later is at fault. */
  readonly clusters: readonly NamedEks[];
  readonly workloads: readonly PlannedWorkload[];
  /** Left out where only AWS can tell. */
  readonly region?: string;
}

/** Every rule on one cluster and what is installed on it. */
export function checkEksCluster(
  cluster: NamedEks,
  { clusters, workloads, region }: Surroundings,
  report: EksReport,
): void {
  const { awsName, spec } = cluster;
  const earlier = clusters.slice(0, clusters.indexOf(cluster));
  checkNames(cluster, earlier, report);
  checkAdoption(cluster, clusters, report);
  checkEksNetwork(cluster, earlier, region, report);
  for (const [name, group] of Object.entries(spec.nodeGroups)) {
    checkNodeGroup(awsName, name, group, report.under("nodeGroups", name));
    checkDisk(group.disk / 1024, report.under("nodeGroups", name, "disk"));
  }
  checkCoreAddons(spec, report);
  const listed = Object.entries(grantsOf(spec)).flatMap(([key, grants]) =>
    grants.map((grant, index) => ({ ...grant, at: [key, index] })),
  );
  checkGrants(listed, report);
  checkPermissionSets(awsName, spec.sso?.permissionSets ?? {}, report.under("sso"));
  checkIdentities(awsName, spec.identities, report);
  checkCapacity(spec, report);
  checkPlacement(spec, workloads, report);
  checkEksPatterns(spec, clusters, workloads, report);
}

/** The values that the schema judges in a stack file. */
export function checkControlPlaneValues(report: EksReport): void {
  report.accepts(["version"], eksVersion);
  report.accepts(["kmsKeyArn"], kmsKeyArn);
  report.accepts(["permissionsBoundary"], policyArn);
}

export function checkNameLength(awsName: string, report: EksReport): void {
  const fix = `Set \`name\` to at most ${MAX_CLUSTER_NAME} characters.`;
  if (awsName.length > MAX_CLUSTER_NAME) report.tolerated([], NAME_TOO_LONG, fix);
}

function checkNames({ awsName, spec }: NamedEks, earlier: readonly NamedEks[], report: EksReport): void {
  const onName = spec.name === undefined ? report : report.under("name");
  checkNameLength(awsName, onName);
  const twin = earlier.find((other) => other.awsName === awsName);
  if (twin) onName.mistake([], `${twin.key} has the same name in AWS`, "Give each cluster its own.");
  if (spec.renamedFrom !== undefined && spec.name === undefined) {
    const fix = `Add \`name: ${spec.renamedFrom}\`, and keep it for good.`;
    report.mistake(["renamedFrom"], "AWS cannot rename a cluster, so this would make a new one", fix);
  }
}
