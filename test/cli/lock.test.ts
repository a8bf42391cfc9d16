import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { lockStack } from "../../cli/lock";
import { chartRepository, testChart } from "../support/charts";
import { exampleConfig } from "../support/stacks";
import { isolatedDownloads, serve } from "../support/web";

describe("keelson lock", () => {
  const downloads = isolatedDownloads();
  let config: any;
  let sums: string;
  let server: Awaited<ReturnType<typeof serve>>;
  const lock = (update = false) =>
    lockStack({ project: "keelson", stack: "dev", root: downloads.cache, config }, update);
  const verdicts = async (update = false) => (await lock(update)).lines.map((line) => line.split(" ")[0]);

  beforeEach(async () => {
    sums = "a".repeat(64);
    const repository = chartRepository([testChart("app", "1.0.0")], { login: "me:pw" });
    server = await downloads.own(
      serve((request, response) => {
        if (request.url!.startsWith("/charts")) repository(request, response);
        else response.end(`${sums}  debian.qcow2\n${"c".repeat(64)} *k0s-v1.36.3+k0s.2-amd64\n`);
      }),
    );
    const { url } = server;
    config = { ...exampleConfig("kvm-k0s"), "keelson:secrets": { password: "pw" } };
    config["keelson:images"].debian = { url: `${url}/debian.qcow2`, checksums: `${url}/SUMS` };
    Object.assign(config["keelson:clusters"].home, {
      mirror: url,
      repositories: [{ url, username: "me", password: { secret: "password" } }],
      charts: { app: { repository: `${url}/charts`, version: "1.0.0", namespace: "apps" } },
    });
  });

  it("pins images, k0s and charts, and moves a pin only with --update", async () => {
    assert.deepEqual(await verdicts(), ["added", "added", "added"]);
    sums = "b".repeat(64);
    assert.deepEqual(await verdicts(), ["kept", "kept", "kept"]);
    assert.match((await lock(true)).lines[0]!, /^moved .*debian.qcow2 +sha256:a{12} -> sha256:b{12}$/);
  });

  it("keeps every pin when the sources cannot be reached", async () => {
    const { path } = await lock();
    const before = readFileSync(path, "utf8");
    server.close();
    assert.equal((await lock(true)).failures.length, 3);
    assert.equal(readFileSync(path, "utf8"), before);
  });

  it("drops the pins that the stack no longer needs", async () => {
    const { path } = await lock();
    delete config["keelson:clusters"].home.charts;
    await lock();
    assert.deepEqual(JSON.parse(readFileSync(path, "utf8")).charts, {});
  });
});
