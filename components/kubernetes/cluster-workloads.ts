import * as pulumi from "@pulumi/pulumi";
import { UserError } from "../../core/errors";
import type { RepositorySettings } from "../../core/kubernetes/charts";
import { SYSTEM_NAMESPACES } from "../../core/kubernetes/objects";
import { inInstallOrder, namespacesOf } from "../../core/kubernetes/order";
import type { Values, Workload } from "../../core/kubernetes/workloads";
import { mapValues, required } from "../../core/objects";
import { NAMESPACE, type NamespaceInputs, type NamespaceOutputs } from "../../core/resources/kubernetes";
import type { ClusterAccess } from "../contracts";
import type { Deployment } from "../deployment";
import { planWorkloads } from "../plan-workloads";
import { declareResource, type DeepInput, type Plain } from "../resource";
import type { WorkloadRequests } from "../workload-args";
import { declareObjects } from "./objects";
import { fillPlaceholders, type LateValues } from "./placeholders";
import { declareRelease, type ReleaseTransform } from "./release";

export interface ClusterWorkloadsArgs extends WorkloadRequests {
  /** The `access` of a k0s, EKS or existing cluster. On another cluster, everything is installed anew. */
  readonly cluster: Plain<ClusterAccess>;
  /** The program's one. Its id marks the releases and namespaces as ours, and its lock file pins the charts. */
  readonly deployment: Plain<Deployment>;
  /** One repository that holds every chart, for a closed network. A change upgrades nothing. @default each chart's own */
  readonly chartMirror?: pulumi.Input<string | undefined>;
  /** Credentials, CAs and mirrors for chart repositories. A change upgrades nothing. @default [] */
  readonly repositories?: DeepInput<readonly RepositorySettings[] | undefined>;
  /** What the placeholders of `workloads` stand for, besides the cluster's facts. A change updates what uses it. @default {} */
  readonly late?: LateValues;
  /** Texts to mask in the logs of pods that fail, besides Pulumi's secrets and the namespace's. A change costs nothing. @default [] */
  readonly secrets?: DeepInput<readonly string[]>;
  /** The last word on each Helm release's arguments. A change upgrades the releases that it affects. @default none */
  readonly transform?: Plain<ReleaseTransform>;
}

type Planned = ClusterWorkloadsArgs & { readonly workloads: readonly Workload[] };

/** Everything that is installed on one cluster. A cluster has one, so that its namespaces can be shared. */
export class ClusterWorkloads extends pulumi.ComponentResource {
  /** For each workload, what to depend on in order to come after it. */
  readonly resources: Record<string, readonly pulumi.Resource[]> = {};
  private readonly namespaces = new Map<string, pulumi.Resource>();

  constructor(name: string, given: ClusterWorkloadsArgs, options?: pulumi.ComponentResourceOptions) {
    // `protect` on a cluster guards the cluster, and must not stop an add-on from being removed.
    super("keelson:kubernetes:Workloads", name, {}, { parent: given.cluster.component, protect: false, ...options });
    // A stack file's reader has planned and checked its workloads already.
    const workloads = given.deployment.layout.checked
      ? (given.workloads ?? [])
      : planWorkloads(name, given, given.cluster);
    const args = { ...given, workloads };
    const ordered = inInstallOrder(args.workloads);
    // The network plugin leads the order, with whatever it is `after`.
    const early = ordered.splice(0, ordered.findLastIndex(({ networkPlugin }) => networkPlugin) + 1);
    this.declareAll(early, [], args);
    const network = Object.values(this.resources).flat();
    const usable = early.length > 0 ? args.cluster.readyAfter?.(network) : undefined;
    this.declareAll(ordered, usable ? [usable] : network, args);
    this.registerOutputs();
  }

  /** Their namespaces come after `first` too, since a namespace cannot go once its pods have lost their network. */
  private declareAll(workloads: readonly Workload[], first: pulumi.Resource[], args: Planned): void {
    this.declareNamespaces(workloads, first, args);
    for (const workload of workloads) {
      const before = [
        ...first,
        ...workload.after.flatMap((earlier) => required(this.resources, earlier)),
        ...workload.namespaces.flatMap((namespace) => this.namespaces.get(namespace.name) ?? []),
      ];
      this.resources[workload.name] = this.declareWorkload(workload, [...new Set(before)], args);
    }
  }

  private declareNamespaces(
    users: readonly Workload[],
    dependsOn: pulumi.Resource[],
    { cluster, deployment, workloads, late = {} }: Planned,
  ): void {
    const used = new Set(namespacesOf(users).map(({ name }) => name));
    for (const request of namespacesOf(workloads)) {
      if (!used.has(request.name) || this.namespaces.has(request.name) || SYSTEM_NAMESPACES.includes(request.name))
        continue;
      const name = `${cluster.name}/${request.name}`;
      const inputs = {
        ...fillPlaceholders(request, late, name),
        cluster: cluster.identifier,
        deployment: deployment.deploymentId,
      };
      const resource = declareResource<NamespaceInputs, NamespaceOutputs>(
        { type: NAMESPACE, name, inputs, outputs: [] },
        { parent: this, provider: cluster.pluginProvider, dependsOn },
      );
      this.namespaces.set(request.name, resource);
    }
  }

  private declareWorkload(workload: Workload, before: pulumi.Resource[], args: Planned): pulumi.Resource[] {
    const { cluster, deployment, chartMirror, repositories, transform, secrets = [] } = args;
    const label = `${cluster.name}: ${workload.name}`;
    const facts = Object.entries(cluster.facts ?? {}).map(([key, value]) => [`cluster.${key}`, value] as const);
    const known = { ...args.late, ...workload.late, ...Object.fromEntries(facts) };

    const identity =
      workload.identity && cluster.identityFor?.(workload.name, fillPlaceholders(workload.identity, known, label));
    if (workload.identity && !identity)
      throw new UserError(`${label} needs a cloud role, which this cluster cannot give.`);
    const late = { ...known, "identity.roleArn": identity?.roleArn };

    const prepared = workload.nodeNeeds && cluster.prepareNodes?.(workload.name, workload.nodeNeeds);
    const opened = workload.ports && cluster.openPorts?.(workload.ports);
    let dependsOn = [...before, ...(identity?.ready ?? []), ...(prepared ?? []), ...(opened ?? [])];
    for (const [index, step] of workload.steps.entries()) {
      const target = { cluster, deployment, parent: this, dependsOn, secrets };
      if (step.kind === "release") {
        const values = mapValues(fillPlaceholders(step.values, late, label) as Values, (value, key) =>
          step.secretValues?.includes(key) ? pulumi.secret(value) : value,
        );
        dependsOn = [declareRelease({ ...step, values }, { chartMirror, repositories }, target, transform)];
      } else if (step.objects.length > 0) {
        const stage = `${workload.name}/${index + 1}`;
        dependsOn = declareObjects(stage, step.objects, (object) => fillPlaceholders(object, late, label), target);
      }
    }
    return dependsOn;
  }
}
