import assert from "node:assert/strict";
import { createServer } from "node:net";
import { join } from "node:path";
import { Deadline } from "../../../cli/deadline";
import { examine } from "../../../cli/doctor";
import { judgeDnsAnswers, resolverFix } from "../../../cli/doctor/names";
import { store } from "../../../provider/http";
import { readStack } from "../../../stack/read";
import { temporaryFolder } from "../../support/folders";
import { sshServer } from "../../support/ssh-server";
import { exampleConfig } from "../../support/stacks";
import { isolatedDownloads, listen, serve } from "../../support/web";

describe("keelson doctor", () => {
  const folder = temporaryFolder();
  const { own } = isolatedDownloads();
  beforeEach(() => {
    folder.write("bin/pulumi", "#!/bin/sh\necho v3.200.0\n");
    process.env.HOME = process.env.PULUMI_HOME = folder.path;
    process.env.PATH = join(folder.path, "bin");
    process.env.PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION = "true";
  });

  /** Each finding by `subject/check`, as `status: detail Fix: fix`. */
  async function doctor(config: any, { seconds = 50, reveal = true } = {}) {
    const source = { project: "lab", stack: "dev", root: folder.path, config };
    const stack = readStack({ ...source, decryptedKeys: reveal ? ["keelson:secrets"] : undefined });
    const deadline = new Deadline(seconds);
    const findings = await examine(stack, deadline).finally(() => deadline.clear());
    for (const { status, fix } of findings) assert.equal(Boolean(fix), ["failed", "warning"].includes(status));
    const entries = findings.map((each) => [
      `${each.subject}/${each.check}`,
      `${each.status}: ${each.detail} Fix: ${each.fix}`,
    ]);
    return Object.fromEntries(entries);
  }

  it("tells a closed port, an unknown host key and a refused password apart, and tries the password once", async () => {
    process.env.PATH += ":/usr/bin:/bin";
    const { port, hostKey, seen } = await own(sshServer({ password: "right", method: "password" }));
    const closed = await listen(createServer());
    closed.close();
    const found = await doctor({
      "keelson:secrets": { right: "right", wrong: "wrong" },
      "keelson:machines": {
        good: { ssh: `a@localhost:${port}`, hostKey, password: { secret: "right" } },
        stranger: { ssh: `b@127.0.0.1:${port}`, password: { secret: "right" } },
        gone: { ssh: `a@127.0.0.1:${closed.port}` },
      },
      "keelson:hosts": {
        esx: { kind: "esxi", address: "127.0.0.1", port, hostKey, datastore: "d", password: { secret: "wrong" } },
      },
    });
    assert.match(found["machine good/name"], /^ok: localhost: A 127\.0\.0\.1 in \d+ ms, AAAA /);
    assert.match(found["machine good/login"], /^ok/);
    assert.match(found["machine stranger/host key"], /^failed.*unknown.*SHA256:/);
    assert.match(found["machine gone/SSH"], /^failed.*connection refused/);
    assert.match(found["host esx/login"], /^failed.*password/);
    assert.match(found["host esx/datastore"], /^skipped/);
    assert.deepEqual([seen.failedPasswords, seen.connections], [1, 3]);
  });

  it("sends no password that it cannot read", async () => {
    const { port, hostKey, seen } = await own(sshServer({ password: "right", method: "password" }));
    const one = { ssh: `a@127.0.0.1:${port}`, hostKey, password: { secret: "p" } };
    const found = await doctor(
      { "keelson:secrets": { p: { secure: "v1:x" } }, "keelson:machines": { one } },
      { reveal: false },
    );
    assert.match(found["machine one/login"], /^skipped/);
    assert.equal(seen.connections, 0);
  });

  it("gives up on a host that never answers", async () => {
    const { port } = await own(listen(createServer()));
    const found = await doctor({ "keelson:machines": { mute: { ssh: `a@127.0.0.1:${port}` } } }, { seconds: 0.2 });
    assert.match(found["machine mute/login"], /^failed: no answer within/);
  });

  it("asks for images, k0s and charts, unless they are cached", async () => {
    const version = "v1.34.3+k0s.0";
    const files = {
      "/a.img": "",
      "/b.img": "",
      "/SUMS": `${"0".repeat(64)}  a.img\n`,
      [`/${encodeURIComponent(version)}/sha256sums.txt`]: `${"0".repeat(64)} *k0s-${version}-amd64\n`,
      "/index.yaml": "apiVersion: v1\nentries:\n  app:\n    - { version: 1.0.0, urls: [a.img] }\n",
    };
    const web = await own(serve(({ url }, response) => response.writeHead(url! in files ? 200 : 404).end(files[url!])));
    const { sha256 } = await store([Buffer.from("image")] as any, "test");
    const image = (name: string) => ({ url: `${web.url}/${name}.img`, checksums: `${web.url}/SUMS` });
    const images = { a: image("a"), b: image("b"), c: image("c"), d: { url: `${web.url}/d.img`, sha256 } };
    const chart = (version: string) => ({ repository: web.url, chart: "app", version, namespace: "apps" });
    const found = await doctor({
      "keelson:hosts": { here: { kind: "kvm", uri: "qemu:///session" } },
      "keelson:images": images,
      "keelson:networks": { user: { mode: "user" } },
      "keelson:machines": Object.fromEntries(Object.keys(images).map((image) => [image, { image }])),
      "keelson:clusters": {
        home: {
          kind: "k0s",
          version,
          mirror: web.url,
          controllers: ["a"],
          charts: { x: chart("1.0.0"), y: chart("2.0.0") },
        },
      },
    });
    assert.match(found["image a/download"], /^ok/);
    assert.match(found["image b/download"], /^failed.*no SHA-256 .* for b\.img/);
    assert.match(found["image c/download"], /^failed.*404/);
    assert.match(found["image d/download"], /^ok.*cache/);
    assert.match(found[`k0s ${version}/download`], /^ok: released for amd64/);
    assert.match(found["chart app 1.0.0/download"], /^ok/);
    assert.match(found["chart app 2.0.0/download"], /^failed.*1\.0\.0/);
    assert.match(found["host here/libvirt"], /^failed.*virsh is not installed/);
    assert.match(found["Pulumi/command"], /^ok: 3\.200\.0/);
    assert.match(found["Pulumi/kubernetes plugin"], /^failed.*pulumi plugin install resource kubernetes 4\./);
  });

  it("names the program that a packed image needs", async () => {
    const config = {
      "keelson:hosts": { here: { kind: "kvm", uri: "qemu:///session" } },
      "keelson:images": { packed: { file: folder.write("disk.raw.xz", "") } },
      "keelson:networks": { user: { mode: "user" } },
      "keelson:machines": { one: {} },
    };
    assert.match((await doctor(config))["image packed/xz"], /^failed.*apt-get install xz-utils/);
    folder.write("bin/xz", "#!/bin/sh\n");
    assert.match((await doctor(config))["image packed/xz"], /^ok/);
  });

  it("checks the AWS identity and the allow-list", async () => {
    let address = "203.0.113.7";
    process.env.KEELSON_ADDRESS_URL = (await own(serve((_request, response) => response.end(address)))).url;
    const config = exampleConfig("eks");
    delete config["keelson:clusters"].prod.addons;
    const first = await doctor(config);
    assert.match(first["AWS/identity"], /^failed.*Install the AWS CLI/);
    assert.match(first["Pulumi/aws plugin for eks"], /^failed.*pulumi plugin install resource aws 7\.25\.0/);
    assert.match(first["Pulumi/kubernetes plugin for eks"], /^failed.*install resource kubernetes 4\.19\.0/);

    folder.write(
      "bin/aws",
      `#!/bin/sh\necho '{"Account": "111122223333", "Arn": "arn:aws:iam::111122223333:user/me"}'`,
    );
    const good = await doctor(config);
    assert.match(good["AWS/identity"], /^ok.*user\/me/);
    assert.match(good["cluster prod/allow-list"], /^ok/);

    folder.write("bin/aws", "#!/bin/sh\necho 'Unable to locate credentials' >&2; exit 253");
    address = "198.51.100.9";
    const bad = await doctor(config);
    assert.match(bad["AWS/identity"], /^failed: Unable to locate credentials/);
    assert.match(bad["cluster prod/allow-list"], /^failed.*Add 198\.51\.100\.9\/32/);
  });

  it("times A and AAAA apart", () => {
    const [found, none] = [
      { addresses: ["192.0.2.1"], ms: 3 },
      { addresses: [], ms: 4, code: "ENOTFOUND" },
    ];
    assert.deepEqual(judgeDnsAnswers("x", found, none, "fix"), {
      status: "ok",
      detail: "x: A 192.0.2.1 in 3 ms, AAAA none in 4 ms",
    });
    assert.equal(judgeDnsAnswers("x", found, undefined, "fix").status, "warning");
    assert.match(judgeDnsAnswers("x", none, none, "fix").fix!, /Correct the name/);
    assert.deepEqual(judgeDnsAnswers("x", undefined, undefined, "fix").fix, "fix");
  });

  it("recognises WSL's resolver", () => {
    assert.match(
      resolverFix("# This file was automatically generated by WSL.\nnameserver 172.20.0.1\n", "6.1"),
      /wsl\.conf/,
    );
    assert.match(resolverFix("nameserver 10.255.255.254\n", "5.15.153.1-microsoft-standard-WSL2"), /wsl\.conf/);
    assert.doesNotMatch(resolverFix("nameserver 172.20.0.1\n", "6.1.0-amd64"), /WSL/);
  });
});
