import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as tar from "tar";
import * as yaml from "yaml";
import { CATALOGUE } from "../../../components/addons/catalogue";
import { digestOf, FileServer, type Host, scratch } from "../support";

const definition = (group: string, version: string, kind: string, plural: string, scope: string) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${plural}.${group}` },
  spec: {
    group,
    scope,
    names: { kind, plural },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

const DEFINITIONS: Record<string, object[]> = {
  agones: [definition("agones.dev", "v1", "Fleet", "fleets", "Namespaced")],
  "argo-cd": [
    definition("argoproj.io", "v1alpha1", "Application", "applications", "Namespaced"),
    definition("argoproj.io", "v1alpha1", "AppProject", "appprojects", "Namespaced"),
  ],
  "karpenter-crd": [
    definition("karpenter.sh", "v1", "NodePool", "nodepools", "Cluster"),
    definition("karpenter.k8s.aws", "v1", "EC2NodeClass", "ec2nodeclasses", "Cluster"),
  ],
};

const VALUES = `apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }}-values }
data: { values: {{ toJson .Values | quote }} }
`;

/** A mirror with a stand-in for each chart of the catalogue. Each runs no pod, and shows its values in a ConfigMap. */
export async function serveCharts(host: Host) {
  const files = await FileServer.start(host, 8879);
  const charts = Object.values<any>(CATALOGUE).flatMap(({ chart, crdChart }) =>
    crdChart ? [chart, { ...chart, name: crdChart }] : [chart],
  );
  const entries: Record<string, object[]> = {};
  const cwd = scratch("charts");
  for (const { name, version } of charts) {
    mkdirSync(join(cwd, name, "templates"), { recursive: true });
    writeFileSync(join(cwd, name, "Chart.yaml"), yaml.stringify({ apiVersion: "v2", name, version }));
    const documents = [VALUES, ...(DEFINITIONS[name] ?? []).map((object) => yaml.stringify(object))];
    writeFileSync(join(cwd, name, "templates", "all.yaml"), documents.join("---\n"));
    const file = join(cwd, `${name}.tgz`);
    // The same bytes in every run, since a released state names each chart by its digest.
    const paths = [`${name}/Chart.yaml`, `${name}/templates/all.yaml`];
    await tar.create({ cwd, file, gzip: { level: 0 }, portable: true, noMtime: true }, paths);
    entries[name] = [
      { name, version, digest: await digestOf(file), urls: [files.put(`${name}.tgz`, readFileSync(file))] },
    ];
  }
  files.put("index.yaml", yaml.stringify({ apiVersion: "v1", entries }));
  return files.url;
}
