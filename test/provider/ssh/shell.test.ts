import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { fingerprint, keyBlob } from "../../../core/ssh-keys";
import { generateKeyPair } from "../../../provider/ssh/keygen";
import { Shells } from "../../../provider/ssh/pool";
import { sshServer } from "../../support/ssh-server";

describe("the SSH layer", () => {
  const key = generateKeyPair("user");
  const environment = { HOME: process.env.HOME, SSH_AUTH_SOCK: process.env.SSH_AUTH_SOCK };
  let cancel: AbortController, shells: Shells, servers: { close(): void }[];

  const put = (name: string, text: string) => {
    const file = join(process.env.HOME!, ".ssh", name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  };
  async function start(accepts: Parameters<typeof sshServer>[0] = { key: key.publicKey }, mostSessions?: number) {
    const server = await sshServer(accepts, mostSessions);
    servers.push(server);
    const shell = (target: object = {}) =>
      shells.get({ host: "127.0.0.1", port: server.port, user: "ops", hostKey: server.hostKey, ...target }, "rack");
    return { ...server, shell, knownAs: `[127.0.0.1]:${server.port}` };
  }

  beforeEach(() => {
    process.env.HOME = mkdtempSync(join(tmpdir(), "keelson-home-"));
    delete process.env.SSH_AUTH_SOCK;
    put("id_ed25519", key.privateKey);
    [cancel, servers] = [new AbortController(), []];
    shells = new Shells(cancel.signal);
  });
  afterEach(() => {
    shells.disconnect();
    servers.forEach((server) => server.close());
    rmSync(process.env.HOME!, { recursive: true });
    for (const [name, value] of Object.entries(environment)) if (value !== undefined) process.env[name] = value;
  });

  it("runs any number of commands over one connection, within the server's session limit", async () => {
    const { shell, seen } = await start();
    const echoes = await Promise.all(
      Array.from({ length: 30 }, (_, index) => shell().output(["cat"], { stdin: `${index}` })),
    );
    assert.deepEqual(echoes.map(Number), [...Array(30).keys()]);
    assert.ok(seen.connections === 1 && seen.mostSessions > 1, JSON.stringify(seen));
    assert.deepEqual(await shell().run(["sh", "-c", "echo no >&2; exit 3"]), { code: 3, stdout: "", stderr: "no\n" });
  });

  it("waits its turn when the server refuses a session", async () => {
    const { shell } = await start(undefined, 2);
    const words = [..."abcdefgh"];
    assert.deepEqual(await Promise.all(words.map((word) => shell().output(["printf", word]))), words);
  });

  it("stops at an unknown or changed host key before logging in, and prints the fingerprint", async () => {
    const { shell, hostKey, knownAs, seen } = await start();
    const offered = fingerprint(keyBlob(hostKey)!);
    const says = (pattern: RegExp) => (error: any) => pattern.test(error.message) && error.message.includes(offered);
    await assert.rejects(shell({ hostKey: undefined }).run(["true"]), says(/is unknown/));
    put("known_hosts", `${knownAs} ${key.publicKey}\n`);
    await assert.rejects(
      shell({ hostKey: undefined }).run(["true"]),
      says(/has changed.*known_hosts:1.*ssh-keygen -R/),
    );
    await assert.rejects(shell({ hostKey: key.publicKey }).run(["true"]), says(/is pinned/));
    put("known_hosts", `${knownAs} ${hostKey}\n@revoked * ${hostKey}\n`);
    await assert.rejects(shell({ hostKey: undefined }).run(["true"]), says(/revoked/));
    assert.deepEqual(seen.users, []);
    assert.equal(await shell({ hostKey: offered }).output(["echo", "in"]), "in\n");
  });

  it("finds a hashed entry in known_hosts", async () => {
    const { shell, hostKey, knownAs } = await start();
    const salt = randomBytes(20);
    put(
      "known_hosts",
      `|1|${salt.toString("base64")}|${createHmac("sha1", salt).update(knownAs).digest("base64")} ${hostKey}\r\n`,
    );
    assert.equal(await shell({ hostKey: undefined }).output(["echo", "in"]), "in\n");
  });

  it("follows an alias, an Include, an IdentityFile and a ProxyJump of ~/.ssh/config", async () => {
    const other = generateKeyPair("other");
    const [bastion, rack] = [await start(), await start({ key: other.publicKey })];
    put("other key", other.privateKey);
    put("known_hosts", [bastion, rack].map(({ knownAs, hostKey }) => `${knownAs} ${hostKey}\n`).join(""));
    put(
      "config",
      `Include conf.d/*\nHost bastion\n  Port ${bastion.port}\nHost *\n  HostName 127.0.0.1\n  User fallback\n`,
    );
    put(
      "conf.d/rack",
      `Host rack\n  port ${rack.port}\n  User admin\n  IdentityFile "~/.ssh/other key"\n  ProxyJump hop@bastion\n`,
    );

    assert.equal(await shells.get({ host: "rack" }, "rack").output(["echo", "in"]), "in\n");
    assert.deepEqual([bastion.seen.users[0], bastion.seen.forwards, rack.seen.users[0]], ["hop", [rack.port], "admin"]);
  });

  for (const method of ["password", "keyboard-interactive"] as const) {
    it(`tries a refused ${method} login once, however many commands wait for it`, async () => {
      const { shell, seen } = await start({ password: "right", method });
      const refused = () => assert.rejects(shell({ password: "wrong" }).run(["true"]), /was tried once.*lockout/);
      await Promise.all(Array.from({ length: 12 }, refused));
      await refused();
      assert.equal(seen.failedPasswords, 1);
      assert.equal(await shell({ password: "right" }).output(["echo", "in"]), "in\n");
    });
  }

  it("names the keys that it offered when none is accepted", async () => {
    const { shell } = await start({ key: generateKeyPair("other").publicKey });
    await assert.rejects(shell().run(["true"]), /login as ops@127\.0\.0\.1:\d+ was refused\. Tried: .*id_ed25519/);
  });

  it("works where ssh is not installed, and says that a certificate takes it", async () => {
    const { PATH } = process.env;
    const [open, closed] = [await start(), await start({ key: generateKeyPair("other").publicKey })];
    put("id_ed25519-cert.pub", "");
    process.env.PATH = process.env.HOME;
    try {
      (await open.shell().dial("127.0.0.1", closed.port)).destroy();
      assert.deepEqual(open.seen.forwards, [closed.port]);
      await assert.rejects(closed.shell().run(["true"]), /was refused.*take the ssh program: install/);
    } finally {
      process.env.PATH = PATH;
    }
  });

  it("takes a lost connection for an error rather than an answer, and connects again", async () => {
    const { shell } = await start();
    await assert.rejects(shell().run(["hang-up"]), { reason: "unreachable" });
    assert.equal(await shell().output(["echo", "in"]), "in\n");
  });

  it("takes a tunnel that its far end has closed for a lost connection", async () => {
    const [bastion, rack] = [await start(), await start()];
    const target = { host: "127.0.0.1", port: rack.port, user: "ops", hostKey: rack.hostKey };
    const stdout = new PassThrough().once("data", () => rack.close());
    const running = shells.get(target, "web", bastion.shell()).run(["sh", "-c", "echo up; exec sleep 30"], { stdout });
    await assert.rejects(running, /the connection to web was lost/);
  });

  it("fails a command whose file on this computer cannot be opened, and goes on working", async () => {
    const [{ shell }, missing] = [await start(), join(process.env.HOME!, "no folder", "file")];
    await assert.rejects(shell().run(["cat"], { stdin: createReadStream(missing) }), { code: "ENOENT" });
    await assert.rejects(shell().run(["echo", "out"], { stdout: createWriteStream(missing) }), { code: "ENOENT" });
    assert.equal(await shell().output(["echo", "in"]), "in\n");
  });

  it("holds back a command whose output is not read, however much it says beside that", async () => {
    const [{ shell }, stdout] = [await start(), new PassThrough()];
    const progress = join(process.env.HOME!, "progress");
    const verbose = 'for i in $(seq 200); do head -c 200000 /dev/zero; echo $i >&2; echo $i >>"$0"; done';
    const running = shell().run(["sh", "-c", verbose, progress], { stdout });
    const filesSent = () => (existsSync(progress) ? readFileSync(progress, "utf8").split("\n").length - 1 : 0);
    for (let before = 0; before === 0 || before < filesSent(); await sleep(300)) before = filesSent();
    assert.ok(filesSent() < 100, `${filesSent()} of 200 were sent`);
    let bytes = 0;
    stdout.on("data", (chunk) => (bytes += chunk.length));
    assert.equal((await running).stderr.split("\n").length, 201);
    await finished(stdout.end());
    assert.equal(bytes, 200 * 200_000);
  });

  it("ends a silent command at its deadline, and any command at a cancel", async () => {
    const { shell } = await start();
    await assert.rejects(shell().run(["sleep", "30"], { timeoutSeconds: 0.05 }), /timed out: rack gave no answer/);
    const waiting = shell().run(["sleep", "30"]);
    cancel.abort(new Error("cancelled"));
    await assert.rejects(waiting, /cancelled/);
  });
});
