// Installs the real charts in the folder that ADDON_CHARTS names, through `npm run test:charts`. See docs/testing.md.
import assert from "node:assert/strict";
import { stringify } from "yaml";
import { CATALOGUE } from "../../components/addons/catalogue";
import {
  digestOf,
  FileServer,
  Host,
  KubeApi,
  kubernetesProvider,
  LabProject,
  scratch,
  succeeded,
} from "../lab/support";
import { addonCases } from "../support/addon-cases";
import { fileOf } from "./charts/archives";

describe("the real charts, installed by a program with no node to run their pods and hooks", () => {
  let host: Host;
  before(async () => void (host = await Host.create("charts")));
  after(() => host.stop());

  const program = (addons: object) => `import { readFileSync } from "node:fs";
    import { Deployment, ExistingCluster } from "./keelson/components";
    import { ClusterWorkloads } from "./keelson/components/workloads";
    const deployment = new Deployment("keelson");
    const cluster = new ExistingCluster("lab", { deployment, kubeconfig: readFileSync("kubeconfig", "utf8") });
    new ClusterWorkloads("lab", {
      cluster: cluster.access,
      deployment,
      chartMirror: "http://127.0.0.1:8879",
      addons: ${JSON.stringify(addons)},
      transform: (args) => ({ ...args, skipAwait: true, disableWebhooks: true }),
    });`;

  it("go in, leave nothing to preview, and come out but for Longhorn", async () => {
    const api = await KubeApi.start({ on: host, port: 6443, controllers: true });
    const fullest = Object.fromEntries(addonCases().map(({ addon, options }) => [addon, options]));
    // Issuers need cert-manager's webhook, and an address needs MetalLB.
    const addons = { ...fullest, "cert-manager": {}, traefik: {}, longhorn: {} };
    const files = await FileServer.start(host, 8879);
    const entries: Record<string, object[]> = {};
    for (const addon of Object.keys(addons)) {
      const { chart } = CATALOGUE[addon as keyof typeof CATALOGUE];
      const urls = [files.link(`${chart.name}.tgz`, fileOf(chart))];
      entries[chart.name] = [{ name: chart.name, version: chart.version, digest: await digestOf(fileOf(chart)), urls }];
    }
    files.put("index.yaml", stringify({ apiVersion: "v1", entries }));
    const project = await LabProject.create({
      on: host,
      program: program(addons),
      plugins: { kubernetes: await kubernetesProvider() },
      env: { KEELSON_CACHE_DIR: scratch("cache") },
    });
    project.write("kubeconfig", api.kubeconfig);
    const releases = async () => {
      const { items } = await api.get("secrets", "--all-namespaces", "--selector=owner=helm,status=deployed");
      return items.map(({ metadata }: any) => metadata.labels.name).sort();
    };

    succeeded(await project.up());
    assert.deepEqual(await releases(), Object.keys(addons).sort());
    assert.deepEqual(succeeded(await project.preview()).changes, {});
    succeeded(await project.destroy());
    assert.deepEqual(await releases(), ["longhorn"]);
    await files.stop();
  });
});
