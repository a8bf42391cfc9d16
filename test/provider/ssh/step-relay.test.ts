import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { SshTarget } from "../../../core/connection";
import { createContext } from "../../../provider/plugin/context";
import { logIn } from "../../../provider/ssh/client";
import { generateKeyPair } from "../../../provider/ssh/keygen";
import { Shells } from "../../../provider/ssh/pool";
import { relayLogin } from "../../../provider/ssh/step-relay";
import { temporaryFolder } from "../../support/folders";
import { sshServer } from "../../support/ssh-server";

describe("the relay for run steps", () => {
  const home = temporaryFolder();
  const key = generateKeyPair("deploy");
  let cancel: AbortController, shells: Shells;
  let host: Awaited<ReturnType<typeof sshServer>>, guest: typeof host;

  beforeEach(async () => {
    process.env.HOME = home.path;
    cancel = new AbortController();
    shells = new Shells(cancel.signal);
    [host, guest] = [
      await sshServer({ password: "right", method: "password" }),
      await sshServer({ key: key.publicKey }),
    ];
  });
  afterEach(() => (cancel.abort(), shells.disconnect(), host.close(), guest.close()));

  function relay(password = "right") {
    const at = ({ port, hostKey }: typeof host) => ({ host: "127.0.0.1", port, user: "ops", hostKey });
    const login = {
      ...at(guest),
      privateKey: key.privateKey,
      through: { name: "rack", ssh: { ...at(host), password } },
    };
    const sources = { project: "", stack: "", config: {}, signal: cancel.signal, shells, log: () => {} };
    return relayLogin({ machine: "web", login }, createContext(sources));
  }
  async function started() {
    while (!existsSync(`${home.path}/started`)) await sleep(20);
  }
  async function step(target: SshTarget, command: string, beforeReading?: () => Promise<unknown>) {
    const connection = await logIn(target, { pool: shells, label: "relay", signal: cancel.signal });
    const { stdin, stdout, stderr, exit } = await connection.exec(command, false);
    stdin.end("given");
    await beforeReading?.();
    const text = (stream: typeof stdout, chunks: Buffer[] = []) => (
      stream.on("data", (chunk) => chunks.push(chunk)),
      chunks
    );
    const [out, err] = [text(stdout), text(stderr)];
    const code = await exit.finally(() => connection.close());
    return [code, out.join(""), err.join("")] as const;
  }

  it("runs each step in a new login behind the host, with all of its output and its exit code", async () => {
    const target = await relay();
    assert.deepEqual(await step(target, "cat; echo no >&2; exit 3"), [3, "given", "no\n"]);
    const [code, out, err] = await step(target, "head -c 5000000 /dev/zero; head -c 5000000 /dev/zero >&2");
    assert.deepEqual([code, out.length, err.length], [0, 5e6, 5e6]);
    assert.deepEqual([host.seen.connections, guest.seen.connections], [1, 2]);
  });

  // Each is several times what SSH lets a channel send before its reader has caught up.
  const lines = Array.from({ length: 1e6 }, (_, index) => `${index + 1}\n`).join("");
  for (const [order, command] of Object.entries({
    "output and then errors": "seq 1000000; seq 1000000 >&2",
    "errors and then output": "seq 1000000 >&2; seq 1000000",
    "both at once": "seq 1000000 >&2 & seq 1000000; wait",
  }))
    it(`gives a slow reader every line once, of a step that writes ${order}`, async () => {
      const [code, out, err] = await step(await relay(), command, () => sleep(200));
      assert.deepEqual([code, out.length, err.length], [0, lines.length, lines.length]);
      assert.ok(out === lines && err === lines);
    });

  it("fails a step whose machine is lost while its output waits for the reader", async () => {
    const running = step(await relay(), `touch ${home.path}/started; yes >&2 & yes`, () => sleep(500));
    await started();
    await sleep(200);
    guest.close();
    const [code, , err] = await running;
    assert.equal(code, 255);
    assert.match(err.slice(-200), /web: the connection to web was lost/);
  });

  it("fails a step whose machine closes the connection without a word, as at a reboot", async () => {
    const running = step(await relay(), `touch ${home.path}/started; exec sleep 30`);
    await started();
    guest.close();
    assert.deepEqual(await running, [255, "", "web: the connection to web was lost during a command\n"]);
  });

  it("gives all the errors that came before a machine was lost, and then the cause", async () => {
    const running = step(await relay(), "seq 700000 >&2; kill -HUP $$", async () => {
      do await sleep(200);
      while (guest.seen.hangUps === 0);
    });
    assert.match((await running)[2].slice(-100), /\n700000\nweb: the connection to web was lost/);
  });

  it("ends a step on the machine when its caller has gone", async () => {
    const connection = await logIn(await relay(), { pool: shells, label: "relay", signal: cancel.signal });
    const { exit } = await connection.exec(`echo $$ >${home.path}/pid; touch ${home.path}/started; exec yes`, false);
    exit.catch(() => {});
    await started();
    connection.close();
    const pid = Number(readFileSync(`${home.path}/pid`, "utf8"));
    const watch = async () => {
      while (process.kill(pid, 0)) await sleep(20);
    };
    await assert.rejects(watch, { code: "ESRCH" });
  });

  it("takes no key but its own, and contacts no machine before a step", async () => {
    await assert.rejects(step({ ...(await relay()), privateKey: key.privateKey }, "true"), { reason: "login" });
    assert.equal(host.seen.connections, 0);
  });

  it("fails a step with the cause, and tries a refused password once", async () => {
    const [code, , err] = await step(await relay("wrong"), "true");
    assert.match(`${code} ${err}`, /^255 web: the password for ops@127\.0\.0\.1:\d+ was refused/);
    assert.equal(host.seen.failedPasswords, 1);
  });
});
