import type * as kubernetes from "@pulumi/kubernetes";
import { UserError } from "../core/errors";
import { lazy } from "../core/lazy";
import type { ClusterAccess } from "./contracts";
import { KeelsonProvider } from "./resource";
import * as pulumi from "./sdk";

const providerModule = lazy<typeof import("@pulumi/kubernetes/provider")>(__filename, "@pulumi/kubernetes/provider");

const LEADS_NOWHERE = JSON.stringify({ apiVersion: "v1", kind: "Config" });

type Derived = "provider" | "pluginProvider" | "identifier" | "component";

export interface ClusterAccessParts extends Omit<ClusterAccess, Derived> {
  /**
   * Changes when the cluster is made anew, and stays known through every other update. A function is called on first
   * use, with the provider through which it can ask the cluster.
   */
  readonly identifier: pulumi.Input<string> | ((provider: pulumi.ProviderResource) => pulumi.Input<string>);
  /** What must exist before anything is installed, and must outlive it. */
  readonly ready: readonly pulumi.Resource[];
  /** The cluster's component. */
  readonly parent: pulumi.Resource;
}

/** The providers are made on first use, so a cluster with nothing on it needs no Kubernetes plugin. */
export function clusterAccess(args: ClusterAccessParts): ClusterAccess {
  const { name, kind, endpoint, facts, traits, identityFor, readyAfter, checkWorkloads, ready, parent } = args;
  const kubeconfig = pulumi.secret(args.kubeconfig.apply((text) => explicit(name, text)));
  // They go with the last add-on, which a protected cluster must allow.
  const options = { parent, dependsOn: [...ready], protect: false };

  const pluginProvider = once(() => new KeelsonProvider(`${name}/api`, { name, kubeconfig }, options));
  const identifier = once(() =>
    pulumi.output(typeof args.identifier === "function" ? args.identifier(pluginProvider()) : args.identifier),
  );
  const provider = once(() => {
    const inputs: kubernetes.ProviderArgs = {
      kubeconfig,
      clusterIdentifier: identifier(),
      // As with kubectl, a change edits these in place, and leaves no moment without them.
      enableConfigMapMutable: true,
      enableSecretMutable: true,
    };
    return new (providerModule().Provider)(name, inputs, options);
  });

  return {
    name,
    kind,
    endpoint,
    kubeconfig,
    facts,
    identityFor,
    readyAfter,
    prepareNodes: args.prepareNodes,
    openPorts: args.openPorts,
    traits,
    checkWorkloads,
    component: parent,
    get provider() {
      return provider();
    },
    get pluginProvider() {
      return pluginProvider();
    },
    get identifier() {
      return identifier();
    },
  };
}

/** Given no kubeconfig, the Kubernetes provider would use whichever cluster this computer last worked with. */
function explicit(cluster: string, kubeconfig: string | undefined): string {
  // A refresh or destroy that runs the program gives no outputs for a cluster that was never made, and must go on.
  if (kubeconfig === undefined) return LEADS_NOWHERE;
  if (kubeconfig.trim()) return kubeconfig;
  throw new UserError(`${cluster}: the cluster's kubeconfig is empty, so nothing can be installed on it.`);
}

function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}
