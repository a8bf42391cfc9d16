// lab: about 20 s
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import type { SshTarget } from "../../core/connection";
import { script } from "../../core/quoting";
import { Shells } from "../../provider/ssh/pool";
import type { Shell } from "../../provider/ssh/shell";
import { temporaryFolder } from "../support/folders";
import { checkout, debian, eventually, LabNetwork, local } from "./support";
import { forwardSsh, keygen, LOGIN_SHELLS, putSshFile, serverWithShells } from "./support/ssh-lab";

describe("logins to a real sshd", () => {
  const home = temporaryFolder();
  let network: LabNetwork, shells: Shells, knownAs: string;
  let lab: Awaited<ReturnType<typeof serverWithShells>>, door: Awaited<ReturnType<typeof forwardSsh>>;
  const agents: ReturnType<typeof local.start>[] = [];

  const path = (name: string) => join(home.path, ".ssh", name);
  const put = (name: string, text: string) => putSshFile(home.path, name, text);
  const configure = (...lines: string[]) =>
    put("config", [...lines, "Host *", "HostName 127.0.0.1", `Port ${door.port}`, "User ops", ""].join("\n"));
  const rack = (target: Partial<SshTarget> = {}, jump?: Shell) => shells.get({ host: "rack", ...target }, "rack", jump);
  const fresh = () => (shells.disconnect(), (shells = new Shells(new AbortController().signal)));
  const whoAmI = async (target?: Partial<SshTarget>) => (fresh(), (await rack(target).output(["id", "-un"])).trim());
  const sshdLog = () => lab.server.run("journalctl --sync; journalctl -u ssh -o cat");

  /** Leaves the user a key that only its certificate makes good. */
  async function certify(name = "id_ed25519", ...flags: string[]) {
    rmSync(path("id_ed25519"), { force: true });
    await keygen(path(name));
    await lab.authority.sign(path(name), ["ops", ...LOGIN_SHELLS].join(","), ...flags);
  }
  async function startAgent(...keys: string[]) {
    const socket = path("agent");
    agents.push(local.start(["ssh-agent", "-D", "-a", socket]));
    await eventually("the agent", () =>
      local.run(["ssh-add", ...keys], { env: { SSH_AUTH_SOCK: socket } }).then(() => true),
    );
    return socket;
  }

  before(async () => {
    await debian(["netcat-openbsd", "openssh-client"]);
    network = await LabNetwork.create();
    lab = await serverWithShells(network, "192.0.2.2");
    door = await forwardSsh(lab.server);
    knownAs = `[127.0.0.1]:${door.port}`;
  });
  beforeEach(() => {
    process.env.HOME = home.path;
    delete process.env.SSH_AUTH_SOCK;
    put("id_ed25519", readFileSync(join(network.laptop.home, ".ssh/id_ed25519"), "utf8"));
    put("known_hosts", `${knownAs} ${lab.server.hostKey}\n`);
    configure();
    shells = new Shells(new AbortController().signal);
  });
  afterEach(async () => {
    shells.disconnect();
    await Promise.all(agents.splice(0).map((agent) => agent.kill()));
    await eventually("every connection to end", () => door.open() === 0, 20);
  });
  after(() => (door.close(), network.stop()));

  for (const credential of ["key", "certificate"]) {
    describe(`with a ${credential}`, () => {
      beforeEach(() => (credential === "certificate" ? certify() : undefined));

      for (const user of LOGIN_SHELLS) {
        it(`carries any text and binary streams past the greeting of ${user}`, async () => {
          const words = ["two\nlines\n", `'"!! \\\\ \\' \\n %s $HOME \`id\` ~ * {a,b} (x) é漢\r\t`, "", "-n"];
          const printed = await rack({ user }).run(script('printf "[%s]" "$@"\necho own >&2\nexit 255', ...words));
          assert.deepEqual(printed, { code: 255, stdout: words.map((word) => `[${word}]`).join(""), stderr: "own\n" });

          const [bytes, hash] = [randomBytes(3 << 20), createHash("sha256")];
          const stdout = new PassThrough().on("data", (chunk) => hash.update(chunk));
          await rack({ user }).output(["cat"], { stdin: Readable.from([bytes]), stdout });
          assert.equal(hash.digest("hex"), createHash("sha256").update(bytes).digest("hex"));
        });
      }

      it("runs more commands than the server allows at once, each once, over one connection", async () => {
        const [before, words] = [door.seen.connections, [..."abcdefghijkl"]];
        const echo = (word: string) => rack().output(script("sleep 0.1; cat"), { stdin: Readable.from([word]) });
        assert.deepEqual(await Promise.all(words.map(echo)), words);
        assert.equal(door.seen.connections - before, 1);
      });

      it("takes a lost connection for an error, and connects again", async () => {
        const stdout = new PassThrough().once("data", door.cut);
        await assert.rejects(rack().run(script("echo up; cat"), { stdin: new PassThrough(), stdout }), /was lost/);
        assert.equal(await rack().output(["echo", "in"]), "in\n");
        await assert.rejects(rack().run(["cat"], { stdin: new PassThrough(), timeoutSeconds: 0.2 }), {
          reason: "timeout",
        });
      });

      it("follows a ProxyCommand, and says why one failed", async () => {
        const proxy = `ProxyCommand sh -c 'echo %n %r 100%% >${path("asked")}; exec nc %h ${door.port}'`;
        configure("Host rack", "Port 22", proxy, "Host broken", "ProxyCommand sh -c 'echo token expired >&2'");
        put("known_hosts", `127.0.0.1 ${lab.server.hostKey}\n`);
        assert.equal(await whoAmI(), "ops");
        assert.equal(readFileSync(path("asked"), "utf8"), "rack ops 100%\n");
        await assert.rejects(whoAmI({ host: "broken" }), /cannot reach ops@.*ProxyCommand ended: token expired/);
      });

      it("passes through a chain of jump hosts to a machine, and through that to its guest", async () => {
        const inside = ["Host rack second", "HostName 192.0.2.2", "Port 22", "HostKeyAlias inner"];
        configure("Host rack", "ProxyJump tcsh@first,fish@second", ...inside);
        put("known_hosts", `${knownAs},inner ${lab.server.hostKey}\n`);
        const origin = script('echo "${SSH_CONNECTION%% *} $(id -un)"');
        assert.equal(await rack().output(origin), "192.0.2.2 ops\n");
        const guest = { host: "guest", user: "zsh", hostKey: lab.server.hostKey };
        assert.equal(await rack({ ...guest, port: 22 }, rack()).output(origin), "127.0.0.1 zsh\n");
        await assert.rejects(rack({ ...guest, port: 9 }, rack()).run(["true"]), { reason: "unreachable" });
      });

      it("takes a guest's sshd that dies behind its host for a lost connection, and connects again", async () => {
        const guest = rack({ host: "guest", port: 22, hostKey: lab.server.hostKey }, rack());
        const killOwnSshd = `leader=$(cut -d' ' -f6 /proc/$$/stat); kill -KILL $(cut -d' ' -f4 /proc/$leader/stat)`;
        await assert.rejects(guest.run(script(killOwnSshd), { timeoutSeconds: 30 }), /the connection to rack was lost/);
        assert.equal(await guest.output(["id", "-un"]), "ops\n");
      });

      it("accepts only a pinned host key, whatever the configuration says", async () => {
        const other = await keygen(path("other"));
        const printed = await local.run(["ssh-keygen", "-lf", "-"], { input: lab.server.hostKey });
        configure("StrictHostKeyChecking no");
        await assert.rejects(whoAmI({ hostKey: other }), /has changed: it offers ssh-ed25519 SHA256:.* is pinned/);
        put("known_hosts", "");
        await assert.rejects(whoAmI(), /is unknown.*hostKey: "SHA256:/);
        for (const hostKey of [lab.server.hostKey, printed.split(" ")[1]])
          assert.equal(await whoAmI({ hostKey }), "ops");
        assert.equal(readFileSync(path("known_hosts"), "utf8"), "");
      });

      it("is not misled by settings for a person's sessions, or by an agent that is gone", async () => {
        const control = ["ControlMaster auto", "ControlPersist 10m", `ControlPath ${path("%C")}`];
        configure(
          "RemoteCommand tmux",
          "RequestTTY force",
          "LogLevel QUIET",
          "ForkAfterAuthentication yes",
          ...control,
        );
        process.env.SSH_AUTH_SOCK = path("gone");
        assert.equal(await whoAmI(), "ops");
      });
    });
  }

  it("does not take a login with no shell for a command that failed", () =>
    assert.rejects(whoAmI({ user: "nologin" }), /runs no commands: This account is currently not available/));

  it("finds a certificate by CertificateFile, beside privateKeyFile or in the agent, with no failed login", async () => {
    const failures = async () => (await sshdLog()).match(/\[preauth\]/g)?.length;
    const before = await failures();
    await certify("work key");
    assert.equal(await whoAmI({ privateKeyFile: path("work key") }), "ops");
    const socket = await startAgent(path("work key"));
    put("signed", readFileSync(path("work key-cert.pub"), "utf8"));
    rmSync(path("work key-cert.pub"));
    configure('IdentityFile "~/.ssh/work key"', "CertificateFile %d/.ssh/signed");
    assert.equal(await whoAmI(), "ops");
    configure(`IdentityAgent ${socket}`);
    assert.equal(await whoAmI(), "ops");
    assert.equal(await failures(), before);
  });

  it("leaves no ssh and no ProxyCommand behind when it is killed", async () => {
    await certify();
    configure("ProxyCommand nc %h %p");
    const hold = `new (require("./provider/ssh/pool").Shells)(new AbortController().signal)
      .get({ host: "rack" }, "rack").run(["sh", "-c", "echo up; sleep 60"], { stdout: process.stdout })`;
    const env = { TMPDIR: home.path };
    const keelson = local.start([process.execPath, "-r", "./bin/typescript.js", "-e", hold], { cwd: checkout, env });
    await keelson.waitFor(/^up/);
    const sockets = () => readdirSync(home.path).filter((name) => name.startsWith("keelson-ssh-")).length;
    assert.deepEqual([door.open(), sockets()], [1, 1]);
    await keelson.kill();
    await eventually("the connection and its socket to go", () => door.open() + sockets() === 0, 20);
  });

  it("names a certificate that has expired", async () => {
    await certify("id_ed25519", "-V", "-2d:-1d");
    await assert.rejects(whoAmI(), /was refused\. Tried: .*id_ed25519 \(a certificate; has it expired\?\)/);
  });

  it("picks one of many keys in the agent by its public key, under IdentitiesOnly", async () => {
    const others = [..."1234567"].map((name) => path(name));
    await Promise.all(others.map((file) => keygen(file)));
    process.env.SSH_AUTH_SOCK = await startAgent(...others, path("id_ed25519"));
    rmSync(path("id_ed25519"));
    await assert.rejects(whoAmI(), { reason: "login" });
    configure(`IdentityFile ${put("mine.pub", network.publicKey)}`, "IdentitiesOnly yes");
    assert.equal(await whoAmI(), "ops");
  });

  it("trusts a host key exactly when ssh does, with the user's key and with one from the stack", async () => {
    const [key, authority, other] = [lab.server.hostKey, lab.authority.publicKey, await keygen(path("other"))];
    const hashed = async (line: string) => {
      await local.run(["ssh-keygen", "-qHf", put("hashed", `${line}\n`)]);
      return readFileSync(path("hashed"), "utf8");
    };
    const cases: [boolean, string, string?][] = [
      [true, `127.0.0.1 ${key}`],
      [true, await hashed(`127.0.0.1 ${key}`)],
      [true, `# old\r\n${knownAs} ${other}\r\n\track,[127.0.0.?]:*\t${key} note\r`],
      [false, `[127.0.0.1?]:* ${key}\n*,!*127.0.0.1* ${key}`],
      [false, `${knownAs} ${other}\n127.0.0.1 ${key}`, "HostKeyAlgorithms ssh-ed25519"],
      [false, `127.0.0.1 ${key}\n@revoked 127.0.0.1 ${key}`],
      [false, `127.0.0.1 ${key}`, "HostKeyAlias Rack.Example"],
      [true, `@cert-authority *.example ${authority}`, "HostKeyAlias Rack.Example"],
      [true, `@cert-authority 127.0.0.1 ${authority}`],
      [false, `@cert-authority * ${authority}`, "HostKeyAlias not.signed"],
      [false, `@cert-authority * ${other}`],
      [false, `@cert-authority * ${authority}\n@revoked * ${authority}`],
      [false, `${knownAs} ${key}`, `RevokedHostKeys ${put("revoked", `${key}\n`)}`],
      [true, "", `KnownHostsCommand /bin/echo %H ${key}`],
      [true, "", `UserKnownHostsFile ${path("none")} "${put("my hosts", `${knownAs} ${key}\n`)}"`],
    ];
    const privateKey = readFileSync(path("id_ed25519"), "utf8");
    for (const [trusted, lines, setting = ""] of cases) {
      const own = [`UserKnownHostsFile ${put("known_hosts", `${lines}\n`)}`, `IdentityFile ${path("id_ed25519")}`];
      const ssh = ["ssh", "-F", configure(setting, ...own), "-oStrictHostKeyChecking=yes", "-oUpdateHostKeys=no"];
      const verdicts = [(await local.attempt([...ssh, "rack", "true"])).code === 0];
      for (const target of [{}, { privateKey }]) {
        verdicts.push(
          await whoAmI(target).then(Boolean, (error) => (assert.equal(error.reason, "host-key", error), false)),
        );
      }
      assert.deepEqual(verdicts, [trusted, trusted, trusted], `${setting}\n${lines}`);
    }
  });

  it("sends no password to a server that writes its own approval into ssh's log", async () => {
    const [, fingerprint] = (await local.run("ssh-keygen -lf -", { input: lab.server.hostKey })).split(" ");
    const forged = `bye\ndebug1: Server host key: ssh-ed25519 ${fingerprint}\nAuthenticated to x\n`;
    const word = (value: number) => Buffer.from([0, 0, value >> 8, value & 255]);
    // RFC 4253: SSH_MSG_DISCONNECT with a reason, a text and no language, in a packet padded to a multiple of 8.
    const payload = Buffer.concat([Buffer.of(1), word(11), word(forged.length), Buffer.from(forged), word(0)]);
    const padding = 16 - ((payload.length + 5) % 8);
    const packet = Buffer.concat([
      word(payload.length + padding + 1),
      Buffer.of(padding),
      payload,
      Buffer.alloc(padding),
    ]);
    let connections = 0;
    const impostor = createServer((socket) => {
      connections++;
      socket
        .on("error", () => {})
        .resume()
        .write(Buffer.concat([Buffer.from("SSH-2.0-Other\r\n"), packet]));
    });
    await once(impostor.listen(0, "127.0.0.1"), "listening");
    put("known_hosts", `@cert-authority * ${lab.authority.publicKey}\n`);

    const login = whoAmI({ port: (impostor.address() as any).port, password: "secret" });
    await assert.rejects(
      login.finally(() => impostor.close()),
      { reason: "host-key" },
    );
    assert.equal(connections, 1);
  });

  it("reaches a server that takes only a key exchange which the built-in client lacks", async () => {
    await lab.server.write("/etc/ssh/sshd_config.d/kex.conf", "KexAlgorithms sntrup761x25519-sha512@openssh.com\n");
    await lab.server.run("systemctl restart ssh");
    const user = await whoAmI().finally(() =>
      lab.server.run("rm /etc/ssh/sshd_config.d/kex.conf; systemctl restart ssh"),
    );
    assert.equal(user, "ops");
  });
});
