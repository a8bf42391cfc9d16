import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { create } from "tar";
import { stringify } from "yaml";

export type Files = Record<string, string | Buffer>;

export interface TestChart {
  name: string;
  version: string;
  files: Files;
  archive: Buffer;
}

const sha256 = (content: Buffer) => createHash("sha256").update(content).digest("hex");

export function writeFiles(folder: string, files: Files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** A chart, packed as `helm package` would. */
export function testChart(name: string, version: string, contents: Files = {}, metadata: object = {}): TestChart {
  const files = { "Chart.yaml": stringify({ apiVersion: "v2", name, version, ...metadata }), ...contents };
  const folder = mkdtempSync(join(tmpdir(), "keelson-chart-"));
  writeFiles(join(folder, name), files);
  const paths = Object.keys(files).map((path) => `${name}/${path}`);
  const archive = create({ cwd: folder, gzip: true, sync: true }, paths).read() as Buffer;
  rmSync(folder, { recursive: true });
  return { name, version, files, archive };
}

/** A Helm repository, as Helm's chart repository guide describes one. It serves `charts` as they are at each request. */
export function chartRepository(charts: TestChart[], { base = "", login = "" } = {}) {
  const fileOf = (chart: TestChart) => `${chart.name}-${chart.version}.tgz`;
  return (request: IncomingMessage, response: ServerResponse) => {
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) return void response.writeHead(401).end();
    if (request.url!.endsWith("/index.yaml")) {
      const entries: Record<string, object[]> = {};
      for (const chart of charts) {
        const { name, version, archive } = chart;
        (entries[name] ??= []).push({ digest: sha256(archive), name, urls: [base + fileOf(chart)], version });
      }
      return void response.end(stringify({ apiVersion: "v1", entries, generated: "now" }, { indentSeq: false }));
    }
    const chart = charts.find((one) => request.url!.endsWith(`/${fileOf(one)}`));
    response.writeHead(chart ? 200 : 404).end(chart?.archive);
  };
}

/** The pull side of the OCI distribution specification, behind Docker's token sign-in. Charts are at `charts/NAME`. */
export function chartRegistry(charts: TestChart[], { login = "", blobsAt = "" } = {}) {
  return (request: IncomingMessage, response: ServerResponse) => {
    const url = new URL(request.url!, `https://${request.headers.host}`);
    if (url.pathname === "/token") {
      const allowed =
        url.searchParams.get("service") === "lab" &&
        (!login || request.headers.authorization === `Basic ${btoa(login)}`);
      return void response.writeHead(allowed ? 200 : 401).end(JSON.stringify({ token: url.searchParams.get("scope") }));
    }
    const [, name, kind, reference] = /^\/v2\/charts\/(.+)\/(manifests|blobs)\/(.+)$/.exec(url.pathname) ?? [];
    const scope = `repository:charts/${name}:pull`;
    if (request.headers.authorization !== `Bearer ${scope}`) {
      const challenge = `Bearer realm="${url.origin}/token",service="lab",scope="${scope}"`;
      return void response.writeHead(401, { "www-authenticate": challenge }).end();
    }
    const referenceOf = (chart: TestChart) =>
      kind === "blobs" ? `sha256:${sha256(chart.archive)}` : chart.version.replace("+", "_");
    const chart = charts.find((one) => one.name === name && referenceOf(one) === reference);
    const mediaType = "application/vnd.oci.image.manifest.v1+json";
    if (!chart || (kind === "manifests" && !request.headers.accept?.includes(mediaType)))
      return void response.writeHead(404).end();
    if (kind === "blobs" && blobsAt)
      return void response.writeHead(307, { location: `${blobsAt}/${name}-${chart.version}.tgz` }).end();
    if (kind === "blobs") return void response.end(chart.archive);
    const layer = {
      mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
      digest: `sha256:${sha256(chart.archive)}`,
    };
    response.end(JSON.stringify({ schemaVersion: 2, mediaType, layers: [{ ...layer, size: chart.archive.length }] }));
  };
}
