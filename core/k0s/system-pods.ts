import type { V1Pod } from "@kubernetes/client-node";
import { type Cause, firstCause, isReady, podCause } from "../kubernetes/causes";
import { own } from "../objects";
import type { K0sSystemPods } from "../resources/k0s";
import { fieldOf, type K0sSpec } from "./spec";

export const SYSTEM_NAMESPACE = "kube-system";

const NETWORK_PLUGINS = { kuberouter: "kube-router", calico: "calico-node" };

/** The pods that k0s starts with these settings and these flags of its controllers. */
export function systemPodsOf(spec: K0sSpec, controllerFlags: readonly string[]): K0sSystemPods {
  const disabled = controllerFlags.flatMap((flag) => /^--disable-components=(.*)/.exec(flag)?.[1]?.split(",") ?? []);
  const plugin =
    !disabled.includes("network-provider") && own(NETWORK_PLUGINS, String(fieldOf(spec, "network.provider")));
  const proxy = !disabled.includes("kube-proxy") && !fieldOf(spec, "network.kubeProxy.disabled") && "kube-proxy";
  return { daemons: [proxy, plugin].filter((app) => typeof app === "string"), dns: !disabled.includes("coredns") };
}

export function podsOfApp(pods: readonly V1Pod[], app: string): V1Pod[] {
  return pods.filter(({ metadata }) => metadata?.labels?.["k8s-app"] === app);
}

/** Why a node cannot run pods, given the system's pods. Nothing if it can. */
export function nodeCause(
  node: { readonly name: string; readonly ready: boolean; readonly reason: string },
  systemPods: readonly V1Pod[],
  daemons: readonly string[],
): Cause | undefined {
  const object = { kind: "Node", name: node.name };
  const here = systemPods.filter(({ spec }) => spec?.nodeName === node.name);
  const lacking = daemons.filter((app) => !podsOfApp(here, app).some(isReady));
  if (node.ready && lacking.length === 0) return undefined;
  // Pods on the host's network make the others' network, so only they can be the first cause.
  const suspects = [...here.filter(({ spec }) => spec?.hostNetwork), ...lacking.flatMap((app) => podsOfApp(here, app))];
  const own = node.ready
    ? { reason: `has no pod of ${lacking.join(" or ")}` }
    : { reason: "is not Ready", detail: node.reason };
  return firstCause([...suspects.map(podCause), { object, ...own }]);
}

/** Why no name can be resolved. One pod of CoreDNS that answers is enough. */
export function dnsCause(systemPods: readonly V1Pod[]): Cause | undefined {
  const pods = podsOfApp(systemPods, "kube-dns");
  if (pods.some(isReady)) return undefined;
  const object = { kind: "Deployment", name: "coredns", namespace: SYSTEM_NAMESPACE };
  return firstCause([...pods.map(podCause), { object, reason: "has no pod" }]);
}
