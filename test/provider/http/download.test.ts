import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { download } from "../../../provider/http";
import { cacheDir } from "../../../provider/local/cache";
import { isolatedDownloads, serve } from "../../support/web";

const digestOf = (algorithm: string, text: string) =>
  `${algorithm}:${createHash(algorithm).update(text).digest("hex")}`;

describe("download", () => {
  const { own } = isolatedDownloads();
  const content = () => own(serve((_, response) => response.end("content")));
  const kept = () => readdirSync(cacheDir("downloads"));

  for (const algorithm of ["sha256", "sha512"]) {
    it(`needs no network for a cached ${algorithm} digest`, async () => {
      const { url, close } = await content();
      const first = await download(url, { digest: digestOf(algorithm, "content") });
      close();
      assert.deepEqual(await download(url, { digest: digestOf(algorithm, "content") }), first);
      assert.equal(readFileSync(first.path, "utf8"), "content");
      assert.equal(`sha256:${first.sha256}`, digestOf("sha256", "content"));
    });
  }

  it("keeps nothing of a wrong checksum", async () => {
    const { url } = await content();
    await assert.rejects(download(url, { digest: digestOf("sha256", "other") }), /wrong checksum: expected sha256:/);
    assert.deepEqual(kept(), []);
  });

  it("fetches again what was damaged in the cache", async () => {
    const { url } = await content();
    const { path, sha256 } = await download(url);
    writeFileSync(path, "damaged!");
    await download(url, { digest: `sha256:${sha256}` });
    assert.equal(readFileSync(path, "utf8"), "content");
  });

  it("shares one transfer, which outlives a caller that gives up", async () => {
    const { url, requests } = await content();
    const quitter = new AbortController();
    const messages: string[] = [];
    const first = download(url, { signal: quitter.signal });
    const second = download(url, { progress: (message) => messages.push(message) });
    quitter.abort(new Error("gave up"));
    await assert.rejects(first, /gave up/);
    assert.equal(readFileSync((await second).path, "utf8"), "content");
    assert.equal(requests.length, 1);
    assert.match(messages[0]!, /^Downloading http/);
  });

  it("keeps nothing of a transfer that stalls, is cut short or is aborted", async () => {
    const { url, server } = await own(
      serve((request, response) => {
        response.writeHead(200, { "content-length": 100 });
        response.write("half", () => request.url === "/cut" && response.destroy());
      }),
    );
    await assert.rejects(download(url, { stallMs: 200 }), /stopped after \d bytes: nothing arrived for 0.2 s/);
    await assert.rejects(download(`${url}/cut`), { layer: "HTTP" });
    const abort = new AbortController();
    const requested = once(server, "request");
    await assert.rejects(
      download(url, { signal: abort.signal, progress: () => abort.abort(new Error("stop")) }),
      /stop/,
    );
    await requested;
    assert.deepEqual(kept(), []);
  });
});
