// lab: about 60 s
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Program } from "../support/driven";
import { K0S_FILES, K0S_JOURNAL, type K0sBinary, k0sStandIn, LabNetwork, Server } from "./support";
import { DrivenK0s, k0sProgram } from "./support/k0s-driven";
import { sweep, type Trial } from "./support/sweep";

const MEMBER = `ls -d ${K0S_FILES} /etc/k0s/* || true
  cat /etc/systemd/system/k0s*.service /etc/k0s/k0s.yaml || true
  systemctl is-active k0scontroller k0sworker || true; systemctl is-enabled k0scontroller k0sworker || true
  k0s version || true`;

// Always on the stand-in, which also reports each of k0s's ordering rules that it sees broken.
describe("k0s under faults", () => {
  let network: LabNetwork, a: Server, b: Server, w: Server, binary: K0sBinary, next: K0sBinary;
  const onAll = (command: string) => Promise.all([a, b, w].map((server) => server.run(command)));
  const small = () => k0sProgram({ binary, controllers: [a], workers: [w] });
  const large = () => k0sProgram({ binary, controllers: [a, b], workers: [w] });
  const phases: Record<string, () => Promise<[from: Program, to: Program]>> = {
    create: async () => [{}, await large()],
    upgrade: async () => [await small(), await k0sProgram({ binary: next, controllers: [a], workers: [w] })],
    shrink: async () => [await large(), await k0sProgram({ binary, controllers: [b] })],
    delete: async () => [await small(), {}],
  };

  async function outcome() {
    const marks = (await onAll("cat /etc/k0s/keelson.json || echo {}")).map((text) => JSON.parse(text));
    const members = [await onAll(MEMBER), marks.map(({ clusterId, nonce, ...mark }) => mark)];
    const controller = [a, b][marks.findIndex(({ joined }) => joined)];
    if (!controller) return { members };
    const { items } = JSON.parse(await controller.run("k0s kubectl get nodes --output=json"));
    const nodes = items.map(({ metadata, spec, status }: any) => [
      metadata.labels,
      Boolean(spec.unschedulable),
      status.conditions.find(({ type }: any) => type === "Ready").status,
    ]);
    return { members, nodes, etcd: JSON.parse(await controller.run("k0s etcd member-list")) };
  }

  async function run([from, to]: [Program, Program], { at, kind, recover }: Trial, on?: string) {
    await onAll(`systemctl disable --now k0scontroller || true; systemctl disable --now k0sworker || true
      rm -rf ${K0S_FILES} /run/k0s ${K0S_JOURNAL}`);
    const stack = new DrivenK0s({ a, b, w });
    await stack.up(from);
    const { commands, error } = await stack.disturbed(at, kind, () => stack.up(to), on);
    assert.ok(at > 0 || error === undefined, error);
    if (recover) await stack.up(to);
    const reached = recover && (await outcome());
    await stack.destroy();
    assert.deepEqual(await onAll(`ls -d ${K0S_FILES} || true; grep violation ${K0S_JOURNAL} || true`), ["", "", ""]);
    return { commands, reached };
  }

  before(async () => {
    network = await LabNetwork.create();
    const start = (name: string, last: number) => Server.start(network, { name, address: `192.0.2.${last}` });
    [a, b, w] = await Promise.all([start("a", 11), start("b", 12), start("w", 21)]);
    [binary, next] = [await k0sStandIn("v1.36.3+k0s.2"), await k0sStandIn("v1.37.0+k0s.0")];
  });
  after(() => network.stop());

  it("keeps secrets and tokens out of commands and logs, and in files that root alone can read", async () => {
    const config = { api: { extraArgs: { "oidc-client-id": "MARKER" } } };
    const stack = new DrivenK0s({ a, b, w });
    await stack.up(await k0sProgram({ binary, controllers: [a, b], workers: [w], config }));
    // A join token is gzip in base64.
    const secret = "MARKER|H4sI";
    assert.deepEqual(
      [...stack.commands, ...stack.log].filter((text) => new RegExp(secret).test(text)),
      [],
    );
    const holders = `grep -rlIE '${secret}' /etc /tmp /var/tmp /var/log /root | sort | xargs -r stat -c '%a %U %n'`;
    const [settings, token] = ["600 root /etc/k0s/k0s.yaml", "600 root /etc/k0s/join-token"];
    assert.deepEqual(await onAll(holders), [`${token}\n${settings}`, `${token}\n${settings}`, token]);
    await stack.destroy();
    assert.deepEqual(await onAll(holders), ["", "", ""]);
  });

  it("neither resets a member nor upgrades while the controller that stays does not answer", async () => {
    for (const [from, to] of [await phases.shrink!(), await phases.upgrade!()]) {
      const stack = new DrivenK0s({ a, b, w });
      await stack.up(from);
      const before = await outcome();
      const { error } = await stack.disturbed(1, "drop", () => stack.up(to));
      assert.match(error!, /no member is removed or upgraded until controller . answers/);
      assert.deepEqual(await outcome(), before);
      await stack.destroy();
    }
  });

  it("does not keep its own k0s.yaml as the user's, when killed just after putting it in place", async () => {
    const [clean, program] = [new DrivenK0s({ a, b, w }), await k0sProgram({ binary, controllers: [a] })];
    await clean.up(program);
    await clean.destroy();
    const at = clean.commands.findIndex((command) => /mv.* \S+\.next \S+\/k0s\.yaml$/.test(command)) + 1;
    assert.ok(at > 0);
    const { reached } = await run([{}, program], { at, kind: "kill", recover: true });
    assert.doesNotMatch(JSON.stringify(reached), /before-keelson/);
  });

  it("takes k0s off a machine that is taken out of the cluster after its join was killed", async () => {
    const alone = (controller: Server) => k0sProgram({ binary, controllers: [controller] });
    const cases = [
      { from: await alone(a), tried: await small(), to: await alone(a), left: w },
      { from: {}, tried: await alone(a), to: await alone(b), left: a },
    ];
    for (const { from, tried, to, left } of cases) {
      const clean = new DrivenK0s({ a, b, w });
      await clean.up(from);
      clean.commands.length = 0;
      await clean.up(tried);
      const at = clean.commands.findIndex((command) => command.includes("systemctl start")) + 1;
      await clean.destroy();

      const stack = new DrivenK0s({ a, b, w });
      const files = () => left.run(`ls -d ${K0S_FILES} || true`);
      await stack.up(from);
      await stack.disturbed(at, "kill", () => stack.up(tried));
      assert.notEqual(await files(), "");
      await stack.up(to);
      assert.equal(await files(), "");
      await stack.destroy();
    }
  });

  it("sends k0s once to the members that wait, again if a copy is damaged, and leaves none behind", async () => {
    const program = await k0sProgram({ binary, controllers: [a, b], workers: [w], sendsAhead: true });
    const { identity, membership, "Node a": founder } = program;
    const copies = () => Promise.all([b, w].map((server) => server.run("ls /usr/local/bin | grep k0s || true")));
    for (const goesOn of [false, true]) {
      const stack = new DrivenK0s({ a, b, w });
      await stack.up({ identity: identity!, membership: membership!, "Node a": founder! });
      assert.deepEqual(await copies(), ["k0s.next", "k0s.next"]);
      if (goesOn) {
        await w.run("truncate --size=1M /usr/local/bin/k0s.next");
        stack.commands.length = 0;
        await stack.up(program);
        assert.equal(stack.commands.filter((command) => command.includes("the copy does not have")).length, 1);
        assert.deepEqual(await copies(), ["k0s", "k0s"]);
      }
      await stack.destroy();
      assert.deepEqual(await onAll(`ls -d ${K0S_FILES} || true`), ["", "", ""]);
    }
  });

  it("finishes a create that was interrupted while k0s was sent ahead, and destroy leaves nothing", async () => {
    const program = await k0sProgram({ binary, controllers: [a], workers: [w], sendsAhead: true });
    // The worker's commands have a fixed order, and the first three are the survey, the mark and the copy.
    const sending = async (trial: Trial) => {
      const { commands, reached } = await run([{}, program], trial, "w");
      return { commands: Math.min(commands, 3), reached };
    };
    await sweep("create", 2, sending);
  });

  it("leaves the user's own k0s and k0s.yaml on a machine whose join never began", async () => {
    const program = await k0sProgram({ binary, controllers: [a], workers: [w], sendsAhead: true });
    const { identity, membership, "Node a": founder } = program;
    const theirs = ["/etc/k0s/k0s.yaml", "/usr/local/bin/k0s"];
    for (const path of theirs) await w.write(path, "# mine\n");
    const stack = new DrivenK0s({ a, b, w });
    await stack.up({ identity: identity!, membership: membership!, "Node a": founder! });
    await w.run("test -e /usr/local/bin/k0s.next");
    await stack.destroy();
    assert.equal(await w.run("ls -d /etc/k0s/* /usr/local/bin/k0s*"), theirs.join("\n"));
    await w.run(`rm -rf ${K0S_FILES}`);
  });

  it("takes the copy back from a VM that leaves its cluster before it has joined", async () => {
    const onVms = (workers: Server[]) =>
      k0sProgram({ binary, controllers: [a], workers, sendsAhead: true, host: "rack" });
    const { identity, membership, "Node a": founder } = await onVms([w]);
    const stack = new DrivenK0s({ a, b, w });
    await stack.up({ identity: identity!, membership: membership!, "Node a": founder! });
    await w.run("test -e /usr/local/bin/k0s.next");
    await stack.up(await onVms([]));
    assert.equal(await w.run(`ls -d ${K0S_FILES} || true`), "");
    await stack.destroy();
  });

  it("notices a binary that was replaced by hand while the old one runs", async () => {
    const stack = new DrivenK0s({ a, b, w });
    await stack.up(await small());
    await stack.refresh();
    assert.equal(stack.of("Rollout w").ready, true);
    await w.write("/usr/local/bin/other", readFileSync(next.path), "0755");
    await w.run("mv /usr/local/bin/other /usr/local/bin/k0s");
    await stack.refresh();
    assert.equal(stack.of("Rollout w").ready, false);
    await stack.destroy();
  });

  it("takes a worker for running once its node is Ready, though k0s gives no status yet", async () => {
    const stack = new DrivenK0s({ a, b, w });
    await stack.up(await small());
    const conditionAfter = async (command: string) => {
      await w.run(command);
      await stack.refresh();
      return [stack.of("Node w").condition, stack.of("Rollout w").ready];
    };
    assert.deepEqual(await conditionAfter("rm /run/k0s/status.sock"), ["running", true]);
    assert.deepEqual(await conditionAfter("systemctl kill --signal=KILL k0sworker; sleep 1"), ["stopped", true]);
    await stack.destroy();
  });

  it("spares the members that the state knows when the membership alone is deleted", async () => {
    const [stack, program] = [new DrivenK0s({ a, b, w }), await small()];
    await stack.up(program);
    const before = await outcome();
    const { membership, ...others } = program;
    assert.deepEqual(await stack.up(others), ["membership"]);
    assert.deepEqual(await outcome(), before);
    await stack.destroy();
  });

  it("leaves every disk that is mounted in k0s's folders whole and mounted, and lets the machine join again", async () => {
    const mounts = ["/var/lib/k0s/my 1st: disk", "/var/lib/k0s/my 1st: disk/inner", "/run/k0s/mine"];
    const pod = "/var/lib/k0s/kubelet/pods/1/volumes/local";
    await a.mountTmpfs("/var/lib/k0s", "64M");
    for (const mount of mounts) await w.mountTmpfs(mount, "1M");
    const files = [...mounts.map((mount) => `${mount}/file`), "/srv/volume/file"];
    await w.run(`mkdir -p /srv/volume ${pod}; mount --bind /srv/volume ${pod}`);
    for (const file of files) await w.write(file, "precious");
    await a.write("/var/lib/k0s/file", "precious");

    for (const stack of [new DrivenK0s({ a, b, w }), new DrivenK0s({ a, b, w })]) {
      await stack.up(await small());
      await stack.destroy();
      assert.equal(await w.run(["cat", ...files]), "precious".repeat(files.length));
      assert.equal(await a.run("cat /var/lib/k0s/file"), "precious");
      assert.match(stack.log.join("\n"), /kept what is mounted at \/var\/lib\/k0s\/my 1st: disk on w/);
    }
    assert.deepEqual(await onAll("grep -E 'keelson-held|kubelet' /proc/mounts || true"), ["", "", ""]);
    await a.run("umount /var/lib/k0s; rmdir /var/lib/k0s");
    await w.run(["umount", ...mounts.toReversed()]);
    await w.run("rm -r /var/lib/k0s /run/k0s");
  });

  for (const [name, programs] of Object.entries(phases)) {
    it(`finishes an interrupted ${name} at the next run, and destroy leaves nothing`, async () => {
      const phase = await programs();
      await sweep(name, 2, (trial) => run(phase, trial));
    });
  }
});
