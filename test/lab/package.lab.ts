// lab: about 130 s
import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { utils } from "ssh2";
import { parseDocument } from "yaml";
import { writeFiles } from "../support/charts";
import { SimulatedEsxi } from "../support/esxi";
import { checkout, debian, digestOf, FileServer, LabNetwork, LabProject, local } from "./support";
import { scratch, Server, succeeded } from "./support";
import { blankImage, holdings } from "./support/kvm";
import { checkoutAsRepository, packedCheckout } from "./support/package";

const source = process.env.KEELSON_LAB_INSTALL === "git" ? checkoutAsRepository : packedCheckout;
const KEELSON = "node_modules/.bin/keelson";
const NPM_FLAGS = ["--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"];
/** As a new user has it: no backend, no passphrase and no cache. */
const env = { PULUMI_BACKEND_URL: undefined, PULUMI_CONFIG_PASSPHRASE: undefined, KEELSON_LANGUAGE_HOST: undefined };

const OWN_PROGRAM = `import { Deployment, KvmHost, KvmImage, KvmMachine, KvmNetwork } from "keelson";
const host = new KvmHost("rack", { deployment: new Deployment("keelson"), uri: "qemu+ssh://ops@192.0.2.2/system" });
const image = new KvmImage("debian", { host, source: { kind: "file", file: "debian.qcow2" } });
const network = new KvmNetwork("lan", { host, mode: "existing", bridge: "br0" });
const access = { user: "ops", sshKeys: [] };
new KvmMachine("web", { host, image, access, networks: [{ network }], wait: false, memoryMiB: 64 });
`;
const OWN_TEST = `import assert from "node:assert/strict";
import { runProgram } from "keelson/testing";
import program from "./kvm-k0s";
it("joins the worker after the controller", async () => {
  const { one, waitsFor } = await runProgram(program);
  assert.equal(one("keelson:kvm:Domain", "worker").inputs.memoryMiB, 2048);
  assert.ok(waitsFor(one("keelson:k0s:Node", "home.worker"), one("keelson:k0s:Node", "home.controller")));
});
`;
const COMPILER = [join(checkout, "node_modules/.bin/tsc"), "--strict", "--skipLibCheck", "--module", "node20"];
const firstProgramOf = (page: string) => /^```ts\n([^]*?)^```/m.exec(readFileSync(join(checkout, page), "utf8"))![1]!;
const OWN_PROJECT = `name: own
runtime: { name: nodejs, options: { typescript: false } }
main: own.js
plugins: { providers: [{ name: keelson, path: ../node_modules/keelson/bin }] }
`;

describe("the package, installed in an empty folder", () => {
  let network: LabNetwork, rack: Server, lab: LabProject, cwd: string;
  const keelson = (...args: string[]) => lab.run([KEELSON, ...args], { cwd, env });
  const output = async (...args: string[]) => succeeded(await keelson(...args)).stdout;

  function edit(changes: Record<string, unknown>) {
    const file = join(cwd, "Pulumi.dev.yaml");
    const document = parseDocument(readFileSync(file, "utf8"));
    for (const [path, value] of Object.entries(changes))
      document.setIn(["config", ...`keelson:${path}`.split(".")], value);
    writeFileSync(file, String(document));
  }

  /** Each finding by `subject/check`, as `status: detail`. */
  async function doctor(code: number, ...args: string[]) {
    const result = await keelson("doctor", "--json", ...args);
    assert.equal(result.code, code, result.output);
    const { checks } = JSON.parse(result.stdout);
    return Object.fromEntries(
      checks.map((each) => [`${each.subject}/${each.check}`, `${each.status}: ${each.detail}`]),
    );
  }

  before(async () => {
    network = await LabNetwork.create();
    lab = await LabProject.create({ on: network.laptop });
    cwd = scratch("home lab");
    writeFileSync(join(cwd, "package.json"), "{}");
    const install = async () => local.run(["npm", "install", ...NPM_FLAGS, await source()], { cwd });
    [rack] = await Promise.all([Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true }), install()]);
    await network.addName("files.lab", network.gateway.address);
  });
  after(() => network.stop());

  it("finds what is wrong with a host, and stops up before any change", async () => {
    await output("init", ".", "--example", "kvm-one");
    edit({ "networks.lan.bridge": "br7", "machines.first.memory": "900GiB" });
    const before = await holdings(rack);
    const found = await doctor(1);
    assert.match(found["host rack/libvirt"], /^ok: version 9/);
    assert.match(found["host rack/pools"], /^ok/);
    assert.match(found["host rack/networks"], /^ok: default/);
    assert.match(found["host rack/bridges"], /^failed: there is no br7\. The host has: br0/);
    assert.match(found["host rack/memory"], /^failed: first alone needs more/);
    assert.match(found["host rack/disk"], /iB free in \/var\/lib\/libvirt\/lab-pool/);
    assert.match(found["image ubuntu/name"], /^failed: cloud-images\.ubuntu\.com: A /);
    assert.ok(!existsSync(join(cwd, ".keelson")));

    const up = await keelson("up", "--yes");
    assert.equal(up.code, 1);
    assert.match(up.stderr, /there is no br7[^]*Nothing was changed/);
    assert.deepEqual(await holdings(rack), before);
  });

  it("brings a machine up, looks at it, logs in to another and takes them down", async () => {
    const [files, image] = await Promise.all([FileServer.start(network.gateway), blankImage()]);
    const url = files.link("blank.qcow2", image).replace(network.gateway.address, "files.lab");
    edit({
      "images.ubuntu": { url, sha256: await digestOf(image) },
      "networks.lan": { mode: "nat", subnet: "10.77.0.0/24" },
      "machines.first.networks": [{ name: "lan", address: "10.77.0.10/24" }],
      "machines.first.memory": "512MiB",
      "machines.first.wait": false,
      "machines.second": { ssh: rack.ssh },
    });
    const before = await holdings(rack);
    const up = await output("up", "--yes", "--", "--skip-preview");
    await files.stop();
    // The blank image boots nothing, so its console says only this.
    await rack.run("echo 'no boot device' | tee -a /var/lib/libvirt/lab-pool/*-first.console.log");

    const onTerminal = ["script", "--quiet", "--return", "--command", `${KEELSON} ssh second`, "/dev/null"];
    const [status, logs, shell, piped] = await Promise.all([
      keelson("status"),
      keelson("logs", "first"),
      lab.run(onTerminal, { cwd, env, input: "tty; exit 3\n" }),
      lab.run([KEELSON, "ssh", "second"], { cwd, env, input: "tty\n" }),
    ]);
    await output("check");
    await rack.virsh("autostart", "--disable", "dev-first");
    await output("up", "--refresh", "--yes", "--skip-doctor", "--", "--skip-preview");
    const repaired = await rack.virsh("dominfo", "dev-first");
    await output("down", "--yes", "--", "--skip-preview");

    assert.deepEqual(await holdings(rack), before);
    assert.match(repaired, /Autostart: +enable/);
    assert.match(up, /Domain first creating .*create the VM dev-first/);
    assert.match(status.output, /^first +rack +10\.77\.0\.10 +running +no\nsecond +- +192\.0\.2\.2 +- +yes$/m);
    assert.match(logs.stdout, /first: console <==\n[^]*no boot device/);
    assert.match(logs.stderr, /cannot be read: rack could not reach 10\.77\.0\.10:22/);
    assert.match(shell.stdout, /\/dev\/pts\//);
    assert.match(piped.stdout, /not a tty\n$/);
    assert.deepEqual([status.code, logs.code, shell.code], [1, 1, 3]);
  });

  it("examines an ESXi host, and changes nothing on it", async () => {
    await debian(["busybox"]);
    const esxi = new SimulatedEsxi();
    try {
      const key = utils.generateKeyPairSync("ecdsa", { bits: 256 });
      writeFileSync(join(network.laptop.home, ".ssh/id_ecdsa"), key.private, { mode: 0o600 });
      esxi.sshd.authorizedKeys = [key.public];
      await (await network.host("esx", "192.0.2.5")).listen(esxi.server("192.0.2.5"), 22);
      const example = readFileSync(join(checkout, "examples/esxi-three.yaml"), "utf8");
      const pinned = example.replace("user: root", `user: root, hostKey: "${esxi.sshd.hostKey.public.trim()}"`);
      writeFileSync(join(cwd, "esxi.yaml"), pinned.replace("datastore1", "fast").replace("VM Network", "LAN"));
      const bad = await doctor(1, "esxi.yaml");
      assert.match(bad["host esx/datastore"], /^failed.*The host has: "datastore1"/);
      assert.match(bad["host esx/base VM"], /^failed.*"debian12-base" does not exist/);
      assert.match(bad["host esx/port groups"], /^failed: there is no LAN/);

      esxi.addVm("debian12-base");
      writeFileSync(join(cwd, "esxi.yaml"), pinned);
      const before = esxi.snapshot();
      assert.match((await doctor(0, "esxi.yaml"))["host esx/base VM"], /^ok/);
      assert.deepEqual(esxi.snapshot(), before);
    } finally {
      await esxi.stop();
    }
  });

  it("checks every example as the checkout does", async () => {
    const examples = join(checkout, "examples");
    const files = readdirSync(examples).flatMap((name) => (name.endsWith(".yaml") ? [join(examples, name)] : []));
    writeFileSync(join(cwd, "bad.yaml"), "config:\n  keelson:machines: { one: { cpu: 2 } }\n");
    const verdict = ({ code, stdout, stderr }) => ({ code, stdout, stderr });
    const compare = async (...args: string[]) => {
      const results = await Promise.all([keelson(...args), lab.run([join(checkout, "bin/keelson"), ...args], { cwd })]);
      assert.deepEqual(verdict(results[0]), verdict(results[1]));
      return results[0].code;
    };
    for (const file of files) assert.equal(await compare("check", "--json", file), 0);
    assert.deepEqual([await compare("check", "bad.yaml"), await compare("check", "--nonsense")], [2, 2]);
  });

  it("has no source but the examples', and needs no development tool", () => {
    const files = readdirSync(join(cwd, "node_modules/keelson"), { recursive: true, encoding: "utf8" });
    const twins = readdirSync(join(checkout, "examples/typescript")).filter((name) => name.endsWith(".ts"));
    assert.deepEqual(
      files.filter((file) => /(?<!\.d)\.ts$|^test\//.test(file) && !file.startsWith("node_modules")).sort(),
      twins.map((name) => `examples/typescript/${name}`).sort(),
    );
    assert.ok(files.includes("policies/PulumiPolicy.yaml") && files.includes("stack.schema.json"));
    assert.deepEqual(
      ["typescript", "esbuild"].filter((name) => existsSync(join(cwd, "node_modules", name))),
      [],
    );
  });

  it("loads the AWS SDK only for keelson/eks", async () => {
    const loadsAws = (entry: string) =>
      `require("${entry}"); console.log(/@pulumi.aws/.test(Object.keys(require.cache)));`;
    const script = ["keelson", "keelson/workloads", "keelson/eks"].map(loadsAws).join("");
    assert.equal((await local.run(["node", "-e", script], { cwd })).trim(), "false\nfalse\ntrue");
  });

  it("gives typed components, with which a program of the user's own deploys a machine", async () => {
    const own = { cwd: join(cwd, "own") };
    const mistaken = OWN_PROGRAM.replace("memoryMiB: 64", 'memoryMiB: "2GiB"');
    writeFiles(own.cwd, { "Pulumi.yaml": OWN_PROJECT, "own.ts": OWN_PROGRAM, "bad.ts": mistaken });
    copyFileSync(await blankImage(), join(own.cwd, "debian.qcow2"));
    const { stdout } = await local.attempt([...COMPILER, "own.ts", "bad.ts"], own);
    assert.match(stdout, /^bad\.ts\(6,\d+\): error TS2322: Type 'string' is not assignable to type '[^\n]*\n$/);

    const before = await holdings(rack);
    succeeded(await lab.run("pulumi stack init mine; pulumi up --yes --skip-preview", own));
    assert.equal((await rack.virsh("list", "--name")).trim(), "mine-web");
    succeeded(await lab.run("pulumi destroy --yes --skip-preview", own));
    assert.deepEqual(await holdings(rack), before);
  });

  it("compiles the twins, the manual's programs and a program of 0.1.0, and gives mocks that test a twin under mocha", async () => {
    const folder = join(cwd, "tested");
    const released = readFileSync(join(checkout, "test/fixtures/programs/0.1.0.ts"), "utf8");
    cpSync(join(cwd, "node_modules/keelson/examples/typescript"), folder, { recursive: true });
    writeFiles(folder, {
      "released.ts": released.replaceAll("../../../components", "keelson"),
      "own.test.ts": OWN_TEST,
      "readme.ts": firstProgramOf("README.md"),
      "library.ts": firstProgramOf("docs/library.md"),
    });
    const types = ["--typeRoots", join(checkout, "node_modules/@types"), "--types", "mocha,node"];
    await local.run([...COMPILER, ...types, ...readdirSync(folder)], { cwd: folder });
    const report = await local.run([join(checkout, "node_modules/.bin/mocha"), "--timeout=0", "own.test.js"], {
      cwd: folder,
    });
    assert.match(report, /1 passing/);
  });

  it("writes a project elsewhere that depends on a packed copy of itself", async () => {
    const other = join(scratch("other"), "new");
    await output("init", other, "--no-install");
    const archive = JSON.parse(readFileSync(join(other, "package.json"), "utf8")).dependencies.keelson;
    assert.match(archive, /^file:vendor\/keelson-.*\.tgz$/);
    assert.match(await local.run(["tar", "tf", archive.slice("file:".length)], { cwd: other }), /dist\/cli\/main\.js/);
  });

  it("gives the policy pack", async () => {
    writeFileSync(join(cwd, "Pulumi.empty.yaml"), "config: {}\n");
    const pack = ["--policy-pack", "node_modules/keelson/policies"];
    assert.match(await output("pulumi", "--stack", "empty", "preview", ...pack), /Policies:[^]*keelson/);
  });
});
