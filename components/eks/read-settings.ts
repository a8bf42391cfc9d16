import { mirrorValues } from "../../core/eks/image-mirror";
import { namedEks } from "../../core/eks/spec";
import { withOwnWorkloads } from "../../core/eks/workloads";
import { placeholderFor, splitAtPlaceholders } from "../../core/kubernetes/placeholders";
import { mergeValues } from "../../core/kubernetes/values";
import type { PlannedWorkload } from "../../core/kubernetes/workloads";
import type { KeyPath, Report } from "../../core/mistakes";
import { mapLeaves, mapValues, own } from "../../core/objects";
import { parseOptions } from "../parse-options";
import { planWorkloads } from "../plan-workloads";
import { isPlain } from "../resource";
import { traitsOf } from "./declare";
import { eksSettingsSchema } from "./schema";
import type { EksSettings, VpcSettings } from "./settings";
import type { ClusterSpec, ClusterToDeclare } from "./types";

/** The places that take an Output, as `EksSettings` has them. */
const OPEN = [
  /^(version|kmsKeyArn|permissionsBoundary|tags|logs)\b/,
  /^vpc\.(id$|(private|public)Subnets\.)/,
  /^nodeGroups\.[^.]+\.(min|max|desired|disk|capacity|releaseVersion|labels)\b/,
  /^nodeGroups\.[^.]+\.(userData|repair|maxUnavailable|os\.image|kubelet\..+)$/,
  /^identities\.[^.]+\.policies\./,
  /^coreAddons\.[^.]+\.(version|configuration|policies)\b/,
  /^overrides\.\d+\.set\./,
  /^gitops\.(?!repository)/,
  /^traffic\.hosts\..+\.(service|port|certificateArn)$/,
  /^sso\.(region|permissionSets\.[^.]+\.sessionHours)$/,
  /^fargate\.profiles\.[^.]+\.labels\./,
];

/** The rules take a group whose size is an Output for one that has a node, and may have none later. */
const UNKNOWN_SIZE = { min: 0, max: 1, desired: 1 };

export function placeOf(key: string): KeyPath {
  return [`cluster ${key}`];
}

/** Gives a program's settings the stack file's defaults, by its schema. Returns nothing after a mistake. */
export function readSettings(key: string, settings: EksSettings, report: Report): ClusterToDeclare | undefined {
  const { addons = {}, charts, manifests, workloads, chartMirror, repositories, ...cluster } = settings;
  const at = placeOf(key);
  mapLeaves(cluster, (leaf, path) => {
    if (isPlain(leaf) || OPEN.some((place) => place.test(path.join(".")))) return;
    const problem = "cannot be an Output, since it is judged before any resource is touched";
    report.mistake([...at, ...path], undefined, problem, "Give a plain value.");
  });
  const parsed = parseOptions(
    eksSettingsSchema,
    { ...cluster, vpc: withStandInIds(cluster.vpc) },
    Object.keys(cluster),
    at,
    report,
  );
  if (!parsed) return undefined;

  const filled = mapLeaves(
    parsed.spec,
    (leaf) => (typeof leaf === "string" && own(parsed.late, splitAtPlaceholders(leaf)[1] ?? "")) || leaf,
  );
  const known = mapLeaves({ ...parsed.spec, chartMirror, repositories }, (leaf, path) =>
    isPlain(leaf) ? leaf : placeholderFor(path.join(".")),
  );
  const nodeGroups = mapValues(known.nodeGroups, (group) =>
    [group.min, group.max, group.desired].some((size) => typeof size === "string")
      ? { ...group, ...UNKNOWN_SIZE }
      : group,
  );
  const requests = {
    addons: Object.fromEntries(Object.entries(addons).filter(([, options]) => options)),
    charts,
    manifests,
    workloads,
  };
  const { id, privateSubnets, publicSubnets } = cluster.vpc;
  const inputs = { ...filled, ...requests, vpc: { ...filled.vpc, id, privateSubnets, publicSubnets } } as ClusterSpec;
  return { ...namedEks(key, inputs), spec: { ...known, ...requests, nodeGroups } as ClusterSpec, inputs };
}

/** The survey asks AWS about an id that is an Output, so its form is not judged, and a mock's id will do. */
function withStandInIds(vpc: VpcSettings): VpcSettings {
  return mapLeaves(vpc, (leaf, [key, index = 0]) =>
    isPlain(leaf) ? leaf : `${key === "id" ? "vpc" : "subnet"}-${String(index).padStart(8, "0")}`,
  );
}

/** Plans all that goes on the cluster, before it is declared. Throws every mistake of the add-ons, charts and manifests. */
export function planInstalls(cluster: ClusterToDeclare, settings: EksSettings): PlannedWorkload[] {
  const { key, spec, inputs = spec } = cluster;
  const withOwn = (planned: readonly PlannedWorkload[]): PlannedWorkload[] =>
    withOwnWorkloads({ ...cluster, spec: inputs }, planned, placeOf(key));
  const addons = mapValues(spec.addons, (options, addon) => ({
    ...options,
    values: mergeValues(mirrorValues(addon, spec.imageMirror), { ...options?.values }),
  }));
  // The cluster's own workloads go through the rules too, since others may be `after` them or clash with them.
  const ours = withOwn([]);
  const requests = { ...settings, gitops: undefined, addons, workloads: [...(settings.workloads ?? []), ...ours] };
  const planned = planWorkloads(key, requests, { name: key, kind: "eks", traits: traitsOf(cluster) });
  return withOwn(planned.slice(0, planned.length - ours.length) as PlannedWorkload[]);
}
