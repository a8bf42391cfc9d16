import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pinChart } from "../../../provider/charts/remote";
import { LockFile } from "../../../provider/local/lock-file";
import { chartRegistry, chartRepository, testChart } from "../../support/charts";
import { isolatedDownloads, serve, testCertificate } from "../../support/web";

describe("pinChart", () => {
  const downloads = isolatedDownloads();
  const { own } = downloads;
  const [one, two, other] = [testChart("app", "1.10"), testChart("app", "v2.0.0+b1"), testChart("app-extra", "3.0.0")];
  const lock = () => new LockFile(join(downloads.cache, "lock"));
  const emptyCache = () => rmSync(join(downloads.cache, "downloads"), { recursive: true });
  const app = (repository: string, version = "1.10") => ({ repository, name: "app", version });

  describe("from a repository", () => {
    it("pins a chart, and then needs no network", async () => {
      const { url, close } = await own(serve(chartRepository([two, one, other])));
      const first = await pinChart(app(`${url}/stable/`), {}, { lock: lock() });
      close();
      assert.deepEqual(readFileSync(first.path), one.archive);
      assert.deepEqual(await pinChart(app(`${url}/stable`), {}, { lock: lock() }), first);
    });

    it("says what is not in the index", async () => {
      const { url } = await own(serve(chartRepository([two, one, other])));
      await assert.rejects(
        pinChart(app(url, "3.0.0"), {}),
        /not in the index: .* no version 3.0.0 of app. It has v2.0.0\+b1, 1.10\./,
      );
      await assert.rejects(pinChart({ ...app(url), name: "nope" }, {}), /not in the index: .* no chart named nope/);
      const page = await own(serve((_, response) => response.end("<html>Welcome</html>")));
      await assert.rejects(pinChart(app(page.url), {}), /not the index of a chart repository/);
    });

    it("reads an index in any layout, and refuses an archive that is no chart", async () => {
      const index = JSON.stringify({
        entries: {
          app: [
            { version: "1.10", urls: ["a.tgz"] },
            { version: "1.11", urls: ["page"] },
          ],
        },
      });
      const answers: any = { "/index.yaml": index, "/a.tgz": one.archive, "/page": "<html>Sign in</html>" };
      const { url } = await own(serve((request, response) => response.end(answers[request.url!])));
      assert.deepEqual(readFileSync((await pinChart(app(url), {})).path), one.archive);
      await assert.rejects(pinChart(app(url, "1.11"), {}, { lock: lock() }), /is not a chart/);
      assert.equal(lock().get("charts", `${url}/app:1.11`), undefined);
    });

    it("refuses a chart that changed under its version, until the lock is updated", async () => {
      const charts = [one];
      const { url } = await own(serve(chartRepository(charts)));
      const before = await pinChart(app(url), {}, { lock: lock() });
      charts[0] = testChart("app", "1.10", { "values.yaml": "changed: true" });
      emptyCache();
      await assert.rejects(pinChart(app(url), {}, { lock: lock() }), /wrong checksum.*keelson lock --update/);
      const after = await pinChart(app(url), {}, { lock: lock(), update: true });
      assert.notEqual(after.digest, before.digest);
      assert.equal(lock().get<any>("charts", `${url}/app:1.10`).digest, after.digest);
    });

    it("keeps a locked default when the catalogue moves on", async () => {
      const { url } = await own(serve(chartRepository([two, one])));
      await pinChart({ ...app(url), byDefault: true }, {}, { lock: lock() });
      emptyCache();
      const newer = { ...app(url, "2.0.0+b1"), byDefault: true };
      assert.equal((await pinChart(newer, {}, { lock: lock() })).version, "1.10");
      assert.deepEqual(readFileSync((await pinChart(newer, {}, { lock: lock(), update: true })).path), two.archive);
    });

    it("signs in to the repository, and not to another host that holds the archive", async () => {
      const files = await own(serve(chartRepository([one])));
      const { url } = await own(serve(chartRepository([one], { login: "me:pw", base: `${files.url}/` })));
      await assert.rejects(pinChart(app(url), {}), /HTTP status: 401.*`repositories`/);
      await pinChart(app(`${url}/team`), { repositories: [{ url, username: "me", password: "pw" }] });
      assert.deepEqual(
        files.requests.map((request) => request.headers.authorization),
        [undefined],
      );
    });

    it("takes index and archive from a mirror, and pins under the original's name", async () => {
      const original = await own(serve(chartRepository([])));
      const mirror = await own(serve(chartRepository([one], { base: `${original.url}/files/` })));
      await pinChart(app(original.url), { chartMirror: `${mirror.url}/all` }, { lock: lock() });
      emptyCache();
      await pinChart(app(`${original.url}/a`), { repositories: [{ url: original.url, mirror: `${mirror.url}/copy` }] });
      assert.deepEqual(
        mirror.requests.map(({ url }) => url),
        ["/all/index.yaml", "/all/app-1.10.tgz", "/copy/a/index.yaml", "/copy/a/app-1.10.tgz"],
      );
      assert.equal(original.requests.length, 0);
      assert.ok(lock().get("charts", `${original.url}/app:1.10`));
    });
  });

  describe("from a registry", () => {
    const registry = async (options = {}) => {
      const { port } = await own(serve(chartRegistry([one, two], options), { tls: true }));
      return { url: `oci://127.0.0.1:${port}/charts`, ca: testCertificate().cert };
    };

    it("pulls with an anonymous token, which does not follow the blob to its store", async () => {
      const store = await own(serve(chartRepository([two]), { tls: true }));
      const settings = await registry({ blobsAt: store.url });
      const { path } = await pinChart(app(settings.url, "v2.0.0+b1"), { repositories: [settings] });
      assert.deepEqual(readFileSync(path), two.archive);
      assert.equal(store.requests[0]!.headers.authorization, undefined);
    });

    it("follows an index that lists the registry, and keeps the index's password from it", async () => {
      const settings = await registry();
      const index = JSON.stringify({
        entries: { app: [{ version: "v2.0.0+b1", urls: [`${settings.url}/app:v2.0.0_b1`] }] },
      });
      const { url } = await own(serve((_, response) => response.end(index)));
      const indexLogin = { url, username: "me", password: "pw" };
      const { path } = await pinChart(app(url, "v2.0.0+b1"), { repositories: [settings, indexLogin] });
      assert.deepEqual(readFileSync(path), two.archive);

      const closed = await registry({ login: "me:pw" });
      const other = JSON.stringify({ entries: { app: [{ version: "1.10", urls: [`${closed.url}/app:1.10`] }] } });
      const second = { ...indexLogin, url: (await own(serve((_, response) => response.end(other)))).url };
      await assert.rejects(pinChart(app(second.url), { repositories: [closed, second] }), /HTTP status: 401/);
    });

    it("names an untrusted CA, a wrong password and a missing version", async () => {
      const settings = { ...(await registry({ login: "me:pw" })), username: "me", password: "pw" };
      const repositories = [settings];
      await assert.rejects(pinChart(app(settings.url), {}), /TLS: .*private CA/);
      await assert.rejects(
        pinChart(app(settings.url), { repositories: [{ ...settings, password: "no" }] }),
        /HTTP status: 401/,
      );
      await assert.rejects(pinChart(app(settings.url, "9.9.9"), { repositories }), /not in the index: .*app:9.9.9/);
      assert.deepEqual(readFileSync((await pinChart(app(settings.url), { repositories })).path), one.archive);
    });
  });
});
