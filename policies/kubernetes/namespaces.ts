import * as z from "zod";
import { isNamespaced, type KubernetesObject } from "../../core/kubernetes/objects";
import type { Field } from "../field";
import { defineRule, ofType, type Resource } from "../rule";
import { contentsOf } from "./kubeconfig";
import { HELM_RELEASE } from "./types";

const OBJECT_TYPE = /^kubernetes:(?!helm\.sh\/|yaml|kustomize)(?:core\/)?(.+):(\w+?)(?:Patch)?$/;
const DEFINITION = "kubernetes:apiextensions.k8s.io/v1:CustomResourceDefinition";

export const kubernetesNoDefaultNamespace = defineRule({
  name: "kubernetes-no-default-namespace",
  description: "Nothing is put in the namespace `default`, unless its kind is allowed there.",
  levels: { dev: "advisory", production: "mandatory" },
  settings: { allowedKinds: z.array(z.string()).default([]).describe("Such as `NetworkPolicy`, or `Release`.") },

  check(resource, { settings, others, report }) {
    const { type, inputs, provider } = resource;
    const isRelease = type === HELM_RELEASE;
    const [, apiVersion = "", kind = "Release"] = OBJECT_TYPE.exec(type) ?? [];
    if (!(isRelease || apiVersion) || settings.allowedKinds.includes(kind)) return;

    const namespace = isRelease ? inputs.get("namespace") : inputs.get("metadata", "namespace");
    const namespaced = isRelease || isNamespaced({ apiVersion, kind, metadata: { name: "" } }, definitionsIn(others));
    const fix = `Name another namespace, or add ${kind} to this rule's \`allowedKinds\`.`;
    if (namespaced !== false && namespace.text() === "default") {
      report(namespace, "is default", fix);
    } else if (namespaced && !namespace.isSet && fallbackOf(provider?.inputs) === "default") {
      report(namespace, "is not set, which means default", fix);
    }
  },
});

/** Where a provider puts what names no namespace. */
function fallbackOf(provider: Field | undefined): string {
  if (!provider) return "default";
  const own = provider.get("namespace").text();
  if (own !== undefined) return own;
  const kubeconfig = contentsOf(provider.get("kubeconfig"));
  const chosen = provider.get("context").text() ?? kubeconfig.get("current-context").text();
  const contexts = kubeconfig.get("contexts").items();
  const context = contexts.find((entry) => entry.get("name").text() === chosen);
  return context?.get("context", "namespace").text() ?? "default";
}

/** The stack's own definitions tell whether a custom kind lives in a namespace. */
function definitionsIn(resources: readonly Resource[]): KubernetesObject[] {
  return ofType(resources, DEFINITION)
    .filter(({ inputs }) => inputs.get("spec").isKnown)
    .map(({ name, inputs }) => ({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name },
      spec: inputs.get("spec").value,
    }));
}
