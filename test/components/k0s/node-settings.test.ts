import * as pulumi from "@pulumi/pulumi";
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Deployment, ExistingMachine, K0sCluster } from "../../../components";
import { selfSigned } from "../../support/certificates";
import { temporaryFolder } from "../../support/folders";
import { k0sConfig } from "../../support/k0s-stacks";
import { mocked, mockedStack } from "../../support/mocks";
import { EXAMPLES } from "../../support/stacks";

const [NODE, ROLLOUT, NEED] = ["Node", "Rollout", "NodeNeed"].map((type) => `keelson:k0s:${type}`);

function program(args: () => object, worker: () => object = () => ({}), then = (_: K0sCluster): unknown => undefined) {
  return mocked(() => {
    const deployment = new Deployment("lab", {});
    const [a, w] = ["a", "w"].map(
      (name, i) => new ExistingMachine(name, { deployment, ssh: { host: `192.0.2.1${i}`, user: "ops" } }),
    );
    const members = { controllers: [a!], workers: [{ machine: w!, ...worker() }] };
    then(new K0sCluster("home", { version: "v1.36.3+k0s.2", ...members, ...args() }));
  });
}

describe("the settings of a k0s cluster's nodes", () => {
  const folder = temporaryFolder();

  it("add no input to a cluster that has none", async () => {
    const { config, home } = k0sConfig(1, 1);
    Object.assign(home, { registries: {}, nodes: { work: { files: {} } } });
    const [plain, empty] = [await mockedStack(k0sConfig(1, 1).config), await mockedStack(config)];
    for (const { type, name, inputs } of [
      ...plain.all(NODE),
      ...plain.all(ROLLOUT),
      ...plain.all("keelson:k0s:Credentials"),
    ]) {
      assert.deepEqual(empty.one(type, name).inputs, inputs);
      assert.deepEqual(
        Object.keys(inputs).filter((key) => /registries|proxy|files|needs|memberAddresses/.test(key)),
        [],
      );
    }
  });

  it("add a member's files to its group's, and close those that hold a secret", async () => {
    const { config, home } = k0sConfig(1, 2);
    const source = join(EXAMPLES, "kvm-k0s.yaml");
    config["keelson:secrets"] = { token: "hunter2" };
    home.nodes = {
      work: { files: { "/b": { content: "group" }, "/a": { source, mode: "755" } } },
      "work-2": { files: { "/b": { content: "" }, "/c": { content: { secret: "token" } } } },
    };
    const run = await mockedStack(config);
    const digest = `sha256:${createHash("sha256").update(readFileSync(source)).digest("hex")}`;
    for (const type of [NODE, ROLLOUT]) {
      assert.deepEqual(run.one(type, "home.work-2").inputs.files, [
        { path: "/a", mode: "0755", source, digest },
        { path: "/b", mode: "0644", content: "" },
        { path: "/c", mode: "0600", content: "hunter2" },
      ]);
      const isSecret = (name: string) => run.one(type, `home.${name}`).secretInputs.includes("files");
      assert.deepEqual([isSecret("work-1"), isSecret("work-2")], [false, true]);
    }
  });

  it("make secrets of logins and keys that were given as plain text", async () => {
    const { cert, key } = selfSigned("a.test");
    for (const entry of [
      { username: "me", password: "pw" },
      { clientCertificate: cert, clientKey: key },
    ]) {
      const run = await program(
        () => ({ registries: { "a.test": entry }, proxy: "http://me:pw@proxy.test" }),
        () => ({ files: { "/key": { content: key } } }),
      );
      const { secretInputs, inputs } = run.one(ROLLOUT, "home.w");
      assert.deepEqual(
        ["registries", "proxy", "files"].filter((name) => !secretInputs.includes(name)),
        [],
      );
      assert.deepEqual([inputs.files[0].mode, inputs.memberAddresses.length], ["0600", 2]);
    }
  });

  it("close a private key that comes from a file", async () => {
    const source = folder.write("tls.key", selfSigned("a.test").key);
    const run = await program(
      () => ({}),
      () => ({ files: { "/key": { source } } }),
    );
    assert.equal(run.one(NODE, "home.w").inputs.files[0].mode, "0600");
  });

  it("may be Outputs", async () => {
    const run = await program(
      () => ({
        registries: { "a.test": { mirror: pulumi.output("https://B.test/") } },
        proxy: pulumi.output("http://p.test"),
      }),
      () => ({ files: pulumi.secret({ "/a": { content: "a" } }) }),
    );
    const { registries, proxy, files } = run.one(NODE, "home.w").inputs;
    assert.deepEqual(registries, { "a.test": { mirrors: ["https://b.test"] } });
    assert.deepEqual(proxy, { http: "http://p.test", https: "http://p.test", noProxy: [] });
    assert.deepEqual(files, [{ path: "/a", mode: "0600", content: "a" }]);
  });

  it("are judged in a program as in a stack file", async () => {
    await assert.rejects(
      program(() => ({ proxy: pulumi.output("p:1") })),
      /cluster home: proxy\n.*not a proxy's URL/,
    );
    await assert.rejects(
      program(() => ({ registries: { a: { ca: "none.pem" } } })),
      /registries.a.ca = "none.pem"/,
    );
    await assert.rejects(
      program(() => ({ backups: { everySeconds: 1 } })),
      /backups.everySeconds = 1/,
    );
    await assert.rejects(
      program(
        () => ({}),
        () => ({ files: { a: { content: "" } } }),
      ),
      /workers\[0\].files.a\n/,
    );
  });

  it("give each controller a backup timer, from a stack file and a program alike, and change no other resource", async () => {
    const { config, home } = k0sConfig(3, 1);
    const before = await mockedStack(config);
    home.backups = { every: "6h" };
    const after = await mockedStack(config);
    const later = await program(() => ({
      backups: pulumi.output({ everySeconds: 21_600, path: "/var//backups/k0s/" }),
    }));
    const schedules = [after, later].flatMap(({ all }) => all("keelson:k0s:BackupSchedule"));
    assert.deepEqual(
      schedules.map(({ inputs }) => [inputs.role, inputs.everySeconds, inputs.keep, inputs.path]),
      Array(4).fill(["controller", 21_600, 7, "/var/backups/k0s"]),
    );
    for (const { type, name, inputs } of [...before.all(NODE), ...before.all(ROLLOUT)]) {
      assert.deepEqual(after.one(type, name).inputs, inputs);
    }
    assert.deepEqual(after.warnings, before.warnings);
  });

  it("go with a member that joins again between two rebuilds", async () => {
    const { config, home, machines } = k0sConfig(1, 2);
    Object.assign(home, { proxy: "http://p.test", nodes: { work: { files: { "/a": { content: "a" } } } } });
    machines.work.generation = 2;
    const outputs = ({ type }: any) =>
      type === "keelson:k0s:Identity" ? { rebuilt: ["work-1", "work-2"] } : undefined;
    const [earlier] = (await mockedStack(config, { outputs })).one("keelson:kvm:Domain", "work-2").inputs.turn.earlier;
    assert.deepEqual([earlier.proxy.https, earlier.files.length], ["http://p.test", 1]);
  });
});

describe("what workloads need of a k0s cluster's nodes", () => {
  const none = () => ({});

  it("is one resource for each member and need, after the members' own steps", async () => {
    const given: number[] = [];
    const run = await program(none, none, ({ access }) =>
      given.push(
        access.prepareNodes!("longhorn", ["iscsi", "nfs-client"]).length,
        access.prepareNodes!("csi-driver-nfs", ["nfs-client"]).length,
      ),
    );
    assert.deepEqual(given, [4, 2]);
    assert.deepEqual(
      run
        .all(NEED)
        .map(({ name, inputs }: any) => `${name} ${inputs.workloads}`)
        .sort(),
      ["home.a.iscsi false", "home.a.nfs-client false", "home.w.iscsi true", "home.w.nfs-client true"],
    );
    assert.ok(run.waitsFor(run.one(NEED, "home.a.iscsi"), run.one(ROLLOUT, "home.w")));
    assert.deepEqual(run.one(NODE, "home.w").inputs.needs, ["iscsi", "nfs-client"]);
  });

  it("is refused where the need is unknown", async () => {
    await assert.rejects(
      program(none, none, ({ access }) => access.prepareNodes!("x", ["zfs" as never])),
      /Use one of: iscsi/,
    );
  });
});
