// Checks add-ons against their real charts, in the folder that ADDON_CHARTS names, through `npm run test:charts`. See docs/testing.md.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { parse } from "yaml";
import { templateRelease } from "../../cli/render/helm";
import { inNamespace, isDefinition } from "../../core/kubernetes/objects";
import { releasesOf } from "../../core/kubernetes/workloads";
import { helm, Host, KubeApi } from "../lab/support";
import { addonCases, AWKWARD_SECRET, plannedOnK0s } from "../support/addon-cases";
import { fileOf } from "./charts/archives";

const KUBERNETES = "1.34.3";
const render = (release: any): Promise<any[]> =>
  templateRelease(release, readFileSync(fileOf(release.chart)), KUBERNETES);

/** A copy of `value` for each of its leaves, with that leaf changed. */
function* variantsOf(value: any, path = ""): Generator<[path: string, variant: any]> {
  if (typeof value === "string") return yield [path, `${value}x`];
  if (typeof value !== "object") return yield [path, typeof value === "number" ? value + 1 : !value];
  for (const [key, inner] of Object.entries(value)) {
    for (const [place, variant] of variantsOf(inner, `${path}.${key}`)) {
      yield [place, Object.assign(structuredClone(value), { [key]: variant })];
    }
  }
}

/** The values whose change the chart neither shows nor refuses. */
async function ignoredValues(release: any) {
  // Cilium's chart makes new certificates each time.
  const stable = (objects: any[]) => objects.filter(({ data }) => !data?.["ca.crt"]);
  const usual = stable(await render(release));
  assert.deepEqual(stable(await render(release)), usual, "the chart's output varies by itself");
  const ignored = [];
  for (const [path, values] of variantsOf(release.values)) {
    const changed = await render({ ...release, values }).then(stable, (error) => {
      assert.match(error.message, /schema|execution error/);
    });
    if (isDeepStrictEqual(changed, usual)) ignored.push(path);
  }
  return ignored;
}

/** What a user would look for in a chart's objects. */
const EXPECTED: Record<string, (find: (kind: string, name: string) => any, options: any, cluster: any) => void> = {
  cilium(find, _options, cluster) {
    const { data } = find("ConfigMap", "cilium-config");
    assert.deepEqual([data.ipam, data["enable-ipv6"]], ["kubernetes", String(Boolean(cluster.podCidr))]);
    assert.equal(data["kube-proxy-replacement"], String(Boolean(cluster.config)));
    assert.equal(find("Deployment", "cilium-operator").spec.replicas, 1);
  },
  "cert-manager": (find) => find("CustomResourceDefinition", "clusterissuers.cert-manager.io"),
  "csi-driver-nfs": (find) =>
    assert.match(JSON.stringify(find("DaemonSet", "csi-nfs-node")), /"\/var\/lib\/k0s\/kubelet\/pods"/),
  "external-dns"(find, options) {
    const { env } = find("Deployment", "external-dns").spec.template.spec.containers[0];
    const secrets = env.map(({ valueFrom: { secretKeyRef: at } }: any) => atob(find("Secret", at.name).data[at.key]));
    assert.ok(secrets.includes(options.rfc2136?.keySecret ?? AWKWARD_SECRET));
  },
  longhorn(find, { replicas = 1 }) {
    const settings = parse(find("ConfigMap", "longhorn-default-setting").data["default-setting.yaml"]);
    assert.equal(settings["deleting-confirmation-flag"], undefined);
    assert.equal(find("StorageClass", "longhorn").parameters.numberOfReplicas, String(replicas));
    assert.match(JSON.stringify(find("Deployment", "longhorn-driver-deployer")), /"\/var\/lib\/k0s\/kubelet"/);
  },
  "nvidia-device-plugin"(find) {
    const { runtimeClassName } = find("DaemonSet", "nvidia-device-plugin").spec.template.spec;
    assert.equal(find("RuntimeClass", runtimeClassName).handler, "nvidia");
  },
  traefik(find, { address }) {
    assert.equal(find("Service", "traefik").spec.type, address ? "LoadBalancer" : "NodePort");
    find("IngressClass", "traefik");
  },
  velero(find, { s3 }) {
    assert.match(JSON.stringify(find("DaemonSet", "node-agent")), /"\/var\/lib\/k0s\/kubelet\/pods"/);
    if (!s3) return;
    const { name, key } = find("BackupStorageLocation", "default").spec.credential;
    assert.ok(find("Secret", name).stringData[key].includes(`aws_secret_access_key=${AWKWARD_SECRET}\n`));
  },
};

/** A workload's objects, with the StorageClass that Longhorn makes from a ConfigMap. */
async function objectsOf({ steps }: any): Promise<any[]> {
  const ofStep = async (step: any) => step.objects ?? inNamespace(await render(step), step.namespace);
  const objects = (await Promise.all(steps.map(ofStep))).flat();
  return [...objects, ...objects.flatMap(({ data }) => parse(data?.["storageclass.yaml"] ?? "[]"))];
}

describe("the real charts, rendered for k0s", () => {
  let host: Host;
  let api: KubeApi;
  before(async () => {
    process.env.PATH = `${await helm()}:${process.env.PATH}`;
    host = await Host.create("charts");
    api = await KubeApi.start({ on: host, port: 6443 });
  });
  after(() => host.stop());

  const apply = (items: object[], ...flags: string[]) =>
    api.kubectl(
      ["apply", "--server-side", "--validate=strict", "--output=name", "--filename=-", ...flags],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );

  for (const { addon, title, options, cluster = {}, beside } of addonCases()) {
    describe(`${addon} ${title}`, () => {
      const workload = plannedOnK0s(addon, { [addon]: options, ...beside }, cluster);

      it("sets only values that the chart reads", async () => {
        assert.deepEqual(await ignoredValues(releasesOf([workload])[0]), []);
      });

      it("gives what it should, and the API server accepts every object", async () => {
        const objects = await objectsOf(workload);
        const find = (kind: string, name: string) =>
          objects.find((each) => each.kind === kind && each.metadata.name === name) ??
          assert.fail(`no ${kind} ${name}`);
        EXPECTED[addon]!(find, options, cluster);

        const namespaces = new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
        await apply([...namespaces].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })));
        const definitions = objects.filter(isDefinition);
        if (definitions.length > 0) {
          await apply(definitions);
          await api.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
        }
        // A dry run, since a chart's webhooks would have no pod to answer them.
        const accepted = await apply(objects, "--dry-run=server");
        assert.equal(accepted.trim().split("\n").length, objects.length);
      });
    });
  }
});
