import { defineRule } from "../rule";

/** The engine keeps these names for the providers that it makes itself. */
const DEFAULT_PROVIDER = /^default(_\d.*)?$/;

export const kubernetesExplicitProvider = defineRule({
  name: "kubernetes-explicit-provider",
  description: "Every Kubernetes resource uses an explicit provider with a kubeconfig and a cluster identifier.",
  levels: { dev: "mandatory", production: "mandatory" },

  // A provider that nothing uses does no harm, and `eks.Cluster` always declares one.
  check({ type, inputs, provider }, { report }) {
    if (!type.startsWith("kubernetes:") || !provider) return;
    if (DEFAULT_PROVIDER.test(provider.name)) {
      const fix = "Make a `kubernetes.Provider` with `kubeconfig` and `clusterIdentifier`, and pass it as `provider`.";
      report(inputs.get("provider"), "is the default one, which uses whichever cluster is current", fix);
      return;
    }
    if (provider.inputs.get("renderYamlToDirectory").isGiven && !type.endsWith(":Release")) return;
    const [kubeconfig, identifier] = [provider.inputs.get("kubeconfig"), provider.inputs.get("clusterIdentifier")];
    if (!kubeconfig.isGiven) {
      const fix = `Give the provider ${provider.name} a \`kubeconfig\`.`;
      report(kubeconfig, "is not set, so whichever cluster is current is used", fix);
    }
    if (!identifier.isGiven) {
      const fix = `Give the provider ${provider.name} a \`clusterIdentifier\` that changes only with a new cluster.`;
      report(identifier, "is not set, so a new address or CA replaces every resource", fix);
    }
  },
});
