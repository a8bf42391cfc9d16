import assert from "node:assert/strict";
import { chmodSync, linkSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { definitionsIn, unpack } from "../../../provider/charts/archive";
import { loadChart } from "../../../provider/charts/fetch";
import { type Files, testChart, writeFiles } from "../../support/charts";
import { isolatedDownloads } from "../../support/web";

describe("a local chart", () => {
  const downloads = isolatedDownloads();
  const { files, archive } = testChart("app", "1.0.0", { "templates/a.yaml": "a" });
  const folder = (name: string, more: Files = {}) => writeFiles(join(downloads.cache, name), { ...files, ...more });
  const load = (path: string) => loadChart({ path }, {}, {});

  it("is named by its content alone", async () => {
    const [here, there] = [folder("here"), folder("there", { ".git/HEAD": "x", ".DS_Store": "x" })];
    utimesSync(join(there, "Chart.yaml"), 1, 1);
    chmodSync(join(there, "Chart.yaml"), 0o600);
    const { fileName } = await load(here);
    assert.match(fileName, /^app-1.0.0-[0-9a-f]{16}\.tgz$/);
    assert.equal((await load(there)).fileName, fileName);
    assert.notEqual((await load(folder("there", { "templates/a.yaml": "b" }))).fileName, fileName);
  });

  it("is refused when it unpacks past the limit, by itself, with its dependencies, or in a second layer", async () => {
    const packed = (mib: number) =>
      gzipSync(Buffer.concat([gunzipSync(archive), Buffer.alloc(mib * 2 ** 20)]), { level: 1 });
    await assert.rejects(unpack(packed(101), "bomb.tgz"), /bomb.tgz unpacks to more than 100 MiB/);
    const path = folder("outer", { "charts/.keep": "" });
    for (const name of ["a", "b"]) writeFileSync(join(path, `charts/${name}.tgz`), packed(60));
    await assert.rejects(load(path), /b.tgz unpacks to more than 100 MiB/);
    await assert.rejects(unpack(gzipSync(archive), "twice.tgz"), /twice.tgz is not a chart archive/);
  });

  it("is packed without what .helmignore names, and with the content of links", async () => {
    const ignore = "# notes\n*.bak\n/top.txt\ndocs/\nfile[0-9]\n";
    const path = folder("chart", {
      ".helmignore": ignore,
      "templates/a.bak": "",
      "top.txt": "",
      "in/top.txt": "",
      "docs/a": "",
      "in/docs": "",
      file1: "",
      "@odd": "",
    });
    symlinkSync("a.yaml", join(path, "templates/soft.yaml"));
    linkSync(join(path, "templates/a.yaml"), join(path, "templates/hard.yaml"));
    const packed = await unpack((await load(path)).archive, "test");
    const templates = ["a", "hard", "soft"].map((name) => `templates/${name}.yaml`);
    assert.deepEqual([...packed.keys()].sort(), [
      ".helmignore",
      "@odd",
      "Chart.yaml",
      "in/docs",
      "in/top.txt",
      ...templates,
    ]);
    assert.deepEqual(
      templates.map((name) => String(packed.get(name))),
      ["a", "a", "a"],
    );
  });

  it("is taken as it is from a .tgz file", async () => {
    assert.deepEqual((await load(join(folder("packed", { "app.tgz": archive }), "app.tgz"))).archive, archive);
  });

  it("is refused when Helm could not install it", async () => {
    const chart = (metadata: object) => folder("odd", testChart("app", "1.0.0", {}, metadata).files);
    await assert.rejects(
      load(chart({ dependencies: [{ name: "db" }] })),
      /depends on \(db\). Run `helm dependency build`/,
    );
    await assert.rejects(load(chart({ type: "library" })), /library chart/);
    await assert.rejects(load(join(folder("text"), "Chart.yaml")), /not a chart/);
    await assert.rejects(load(join(folder("cut", { "a.tgz": archive.subarray(0, 40) }), "a.tgz")), /not a chart/);
    await assert.rejects(load(join(downloads.cache, "nothing")), /There is no chart at/);
  });

  it("yields the CRDs of its packed dependencies too", async () => {
    const crd = (name: string) =>
      `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: ${name} }`;
    const inner = testChart("db", "1.0.0", { "crds/b.yaml": crd("b"), "templates/crds/c.yaml": "{{ template }}" });
    const outer = testChart("app", "1.0.0", {
      "crds/a.yaml": `---\n${crd("a")}\n---\n`,
      "charts/db-1.0.0.tgz": inner.archive,
    });
    assert.deepEqual(
      definitionsIn(await unpack(outer.archive, "test")).map(({ metadata }) => metadata.name),
      ["a", "b"],
    );
  });
});
