import { describeRule, resource, secret, UNKNOWN } from "./support";

const kubeconfig = (user: object, namespace?: string) =>
  JSON.stringify({
    "current-context": "a",
    contexts: [{ name: "a", context: { namespace } }],
    users: [{ name: "a", user }],
  });
const provider = (inputs: object, name = "home") => resource("pulumi:providers:kubernetes", inputs, { name });
const home = provider({ kubeconfig: secret(kubeconfig({ token: "t" })), clusterIdentifier: "1" });
const object = (type: string, inputs: object = {}, on = home) =>
  resource(`kubernetes:${type}`, inputs, { provider: on });
const configMap = (namespace?: string, on = home) => object("core/v1:ConfigMap", { metadata: { namespace } }, on);
const release = (inputs: object) => object("helm.sh/v3:Release", inputs);

describeRule("kubernetes-explicit-provider", {
  compliant: {
    "a whole provider": configMap("a"),
    "one for a cluster that is yet to be made": configMap(
      "a",
      provider({ kubeconfig: UNKNOWN, clusterIdentifier: UNKNOWN }),
    ),
    "one that only renders": configMap("a", provider({ renderYamlToDirectory: "out" })),
    "one that nothing uses": provider({}, "prod-eks-k8s"),
    "a component": resource("kubernetes:yaml/v2:ConfigGroup"),
  },
  broken: {
    "the default provider": { stack: configMap("a", provider({}, "default_4_34_2")), says: /provider is the default/ },
    "an empty kubeconfig": {
      stack: configMap("a", provider({ kubeconfig: "", clusterIdentifier: "1" })),
      says: /provider\.kubeconfig is not set[^]*the provider home/,
    },
    "a release, which installs even when its provider renders": {
      stack: object("helm.sh/v3:Release", {}, provider({ renderYamlToDirectory: "out" })),
      says: [/kubeconfig/, /clusterIdentifier/],
    },
  },
  omitted: {
    "no identifier": { stack: configMap("a", provider({ kubeconfig: "a.yaml" })), says: /clusterIdentifier/ },
  },
});

describeRule("helm-release-namespace", {
  compliant: { "a namespace": release({ namespace: "apps" }) },
  broken: { "an empty one": { stack: release({ namespace: "" }), says: /namespace is not set/ } },
  omitted: { none: { stack: release({}), says: /namespace is not set/ } },
});

const repositoryOpts = { repo: "https://charts.example" };

describeRule("helm-chart-pinned", {
  compliant: {
    "an exact version": release({ chart: "a", version: "v1.2.3-rc.1+b", repositoryOpts }),
    "a local archive": release({ chart: ".keelson/charts/a-1.0.0-0123.tgz" }),
    "a local folder": release({ chart: "./charts/a" }),
    "an OCI digest": release({ chart: "oci://registry.example/a@sha256:ab" }),
    "an OCI tag": release({ chart: "oci://registry.example:5000/a:1.2.3" }),
  },
  broken: Object.fromEntries(
    ["^1.2.3", "1.2", "1.2.x", ">=1.0.0", "*"].map((version) => [
      `the range ${version}`,
      { stack: release({ chart: "a", version, repositoryOpts }), says: /each run may install another/ },
    ]),
  ),
  omitted: {
    "no version": { stack: release({ chart: "repo/a" }), says: /version is not set/ },
    "no version on an OCI chart": {
      stack: object("helm.sh/v4:Chart", { chart: "oci://registry.example:5000/a" }),
      says: /version is not set/,
    },
  },
});

const definition = (scope: string) =>
  object("apiextensions.k8s.io/v1:CustomResourceDefinition", {
    spec: { group: "a.example", names: { kind: "A" }, scope },
  });

describeRule("kubernetes-no-default-namespace", {
  compliant: {
    "another namespace": configMap("apps"),
    "an allowed kind": { stack: configMap("default"), settings: { allowedKinds: ["ConfigMap"] } },
    "a kind that lives in none": object("rbac.authorization.k8s.io/v1:ClusterRole", {
      metadata: { namespace: "default" },
    }),
  },
  broken: {
    "an object": { stack: configMap("default"), says: /metadata\.namespace is default/ },
    "a patch": {
      stack: object("apps/v1:DeploymentPatch", { metadata: { namespace: "default" } }),
      says: /Deployment to/,
    },
    "a release": { stack: release({ namespace: "default" }), says: /: namespace is default/ },
  },
  omitted: {
    "no namespace": { stack: configMap(), says: /is not set, which means default/ },
    "the provider's namespace": configMap(undefined, provider({ namespace: "apps" })),
    "the context's namespace": configMap(undefined, provider({ kubeconfig: kubeconfig({}, "apps") })),
    "a Namespace": object("core/v1:Namespace"),
    "a custom kind that lives in none": [definition("Cluster"), object("a.example/v1:A")],
    "a custom kind that lives in one": { stack: [definition("Namespaced"), object("a.example/v1:A")], says: /not set/ },
  },
});

describeRule("credentials-are-secret", {
  compliant: {
    "a secret kubeconfig": home,
    "one that only names a command": provider({ kubeconfig: kubeconfig({ exec: { command: "aws" } }) }),
    "a path": provider({ kubeconfig: "~/.kube/config" }),
    "secret data": object("core/v1:Secret", { data: secret({ a: "YQ==" }), stringData: { b: secret("b") } }),
    "a secret login": resource("pulumi:providers:keelson", { ssh: secret({ password: "p" }) }),
    "values that hold none": release({
      values: { automountServiceAccountToken: true, existingSecretToken: "name", "a.b": [{ token: secret("t") }] },
    }),
  },
  broken: {
    "a plain kubeconfig, and does not print it": {
      stack: provider({ kubeconfig: kubeconfig({ "client-key-data": "S0VZ" }) }),
      says: /^(?![^]*S0VZ)home: kubeconfig is not a secret/,
    },
    "plain data": {
      stack: object("core/v1:Secret", { stringData: { a: secret("a"), "tls.key": "b" } }),
      says: /stringData\["tls\.key"\]/,
    },
    "a plain host password": {
      stack: resource("pulumi:providers:keelson", { ssh: { password: "p" } }),
      says: /ssh\.pass/,
    },
    "a repository's password": { stack: release({ repositoryOpts: { password: "p" } }), says: /repositoryOpts/ },
    "a token among values": {
      stack: release({ values: { a: [{ apiToken: "t" }] } }),
      says: /values\.a\[0\]\.apiToken/,
    },
  },
  omitted: { "no kubeconfig": provider({}), "no data": object("core/v1:Secret"), "no values": release({}) },
});
