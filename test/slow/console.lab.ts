// lab: about 120 s
import assert from "node:assert/strict";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellCommand } from "../../core/quoting";
import {
  checkout,
  LabNetwork,
  LabProject,
  local,
  type Place,
  type Running,
  scratch,
  Server,
  succeeded,
} from "../lab/support";
import { blankStack, POOL } from "../lab/support/kvm";

/** A boot sector that answers each byte on its serial port in the other case, and obeys the power button. */
const SWAPS_CASE = "fbba0206b80001eff4bafd03eca8017407baf803ec3420eeba0006edf6c40174e7ba0406b80020eff4ebfd";
const CTRL_RIGHT_BRACKET = "\x1d";
/** Connects to a port of the loopback, sends its second argument once greeted, and prints all that it has read. */
const VIEWER = `const [port, reply, bytes] = process.argv.slice(1); let read = Buffer.alloc(0);
const socket = require("net").connect(port, "127.0.0.1").on("close", () => console.log(read.toString("latin1")));
socket.once("data", () => socket.write(reply)).on("data", (data) => (read = Buffer.concat([read, data])).length >= bytes && socket.destroy());`;

/** Somewhere that a user runs `keelson console`. */
interface Seat {
  readonly place: () => Place;
  start(wrap: (keelson: string[]) => string[]): Running;
}

describe("keelson console", () => {
  let network: LabNetwork;
  let rack: Server;
  let project: LabProject;

  before(async () => {
    network = await LabNetwork.create();
    const readOnlyBinds = { [checkout]: "/opt/keelson", [process.execPath]: "/usr/local/bin/node" };
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true, readOnlyBinds });
    project = await LabProject.create({ on: network.laptop });
    const file = join(scratch("image"), "talker.raw");
    writeFileSync(file, Buffer.from(`${SWAPS_CASE.padEnd(1020, "0")}55aa`, "hex"));
    truncateSync(file, 2 ** 20);
    const machines = { plain: {}, desk: { screen: "vnc" }, spicy: { screen: "spice" }, idle: { power: "off" } };
    project.configure(blankStack(rack, file, machines));
    succeeded(await project.up());

    // The same stack as a user on the host itself has it. Pulumi is asked only for the state.
    const state = JSON.stringify(
      JSON.parse(succeeded(await project.pulumi("stack", "export", "--show-secrets")).stdout),
    );
    await rack.write("/home/ops/state.json", state.replaceAll(rack.uri, "qemu:///system"));
    await rack.write("/home/ops/Pulumi.lab.yaml", "config: {}\n");
    const pulumi = 'case "$1 $2" in version*) echo v3.200.0 ;; "stack export") cat ~/state.json ;; esac';
    await rack.write("/usr/local/bin/pulumi", `#!/bin/sh\n${pulumi}\n`, "0755");
  });
  after(() => network.stop());

  const overSsh: Seat = {
    place: () => network.laptop,
    start: (wrap) => project.spawn(wrap([join(checkout, "bin", "keelson"), "console"])),
  };
  const asOps = ["setpriv", "--reuid=ops", "--regid=ops", "--init-groups", "env", "-C", "/home/ops", "HOME=/home/ops"];
  const onTheHost: Seat = {
    place: () => rack.host,
    start(wrap) {
      const command = [
        ...asOps,
        "PULUMI_BACKEND_URL=file:///nowhere",
        ...wrap(["/opt/keelson/bin/keelson", "console"]),
      ];
      // nsenter must outlive a Ctrl-C, to pass on the exit code.
      return local.start(["env", "--ignore-signal=INT", ...rack.wrap(command)]);
    },
  };
  const open = (seat: Seat, ...args: string[]) => seat.start((keelson) => [...keelson, ...args]);

  /** Runs on a terminal, whose keyboard is a named pipe. */
  async function onTerminal(seat: Seat, ...args: string[]) {
    const where = seat === onTheHost ? rack : network.laptop;
    const keys = join(seat === onTheHost ? await rack.run("mktemp -d") : scratch("keys"), "keys");
    await where.run(["sh", "-ec", 'chmod 755 "${0%/*}"; mkfifo -m 666 "$0"', keys]);
    const terminal = 'exec script --quiet --return --command "$1" /dev/null <>"$0"';
    const session = seat.start((keelson) => ["sh", "-c", terminal, keys, shellCommand([...keelson, ...args])]);
    const type = (text: string) => where.run(["sh", "-c", 'printf %s "$1" 1<>"$0"', keys, text]);
    const talk = () =>
      session.until(
        "the guest's answer",
        async () => session.output.includes("KEELSON") || void (await type("keelson")),
      );
    return { session, type, talk };
  }

  async function tunnel(seat: Seat, ...args: string[]) {
    const running = open(seat, ...args);
    await running.waitFor(/Ctrl-C/);
    const [, protocol, port = ""] = /^(\w+):\/\/127\.0\.0\.1:(\d+)$/m.exec(running.output) ?? [];
    const view = () => seat.place().run([process.execPath, "-e", VIEWER, port, "RFB 003.008\n", "14"]);
    return { running, protocol, port, view };
  }
  /** The version, and then its one kind of security: none. */
  const HANDSHAKE = "RFB 003.008\n\x01\x01";

  for (const [title, seat] of Object.entries({ "over SSH": overSsh, "on the host itself": onTheHost })) {
    it(`types on the serial console ${title}, takes it over only when forced, and leaves with Ctrl-]`, async () => {
      const first = await onTerminal(seat, "plain");
      await first.talk();
      const refused = await (await onTerminal(seat, "plain")).session.done;
      assert.match(`${refused.code} ${refused.output}`, /^1 .*Active console session.*add --force/s);
      const second = await onTerminal(seat, "plain", "--force");
      await first.session.done;
      await second.talk();
      await second.type(CTRL_RIGHT_BRACKET);
      assert.equal((await second.session.done).code, 0);
    });

    it(`shows the console's log ${title}`, async () => {
      await rack.run(`echo 'no boot device' | tee ${POOL}/*-idle.console.log`);
      const { stdout } = await seat.start((keelson) => [keelson[0]!, "logs", "idle"]).done;
      assert.match(stdout, /console <==\nno boot device\n/);
    });

    it(`leads a port of the loopback to the screen ${title}, for several viewers, until Ctrl-C`, async () => {
      const { running, protocol, port, view } = await tunnel(seat, "desk", "--port", "5999");
      assert.deepEqual([protocol, port], ["vnc", "5999"]);
      assert.deepEqual(await Promise.all([view(), view()]), [HANDSHAKE, HANDSHAKE]);
      assert.match(await seat.place().run("ss -Hltn sport 5999"), /^LISTEN +\d+ +\d+ +127\.0\.0\.1:5999 .*$/);
      assert.match((await open(seat, "desk", "--port", "5999").done).stderr, /^desk: port 5999 .*EADDRINUSE/);
      assert.equal((await running.kill("SIGINT")).code, 0);
    });
  }

  it("opens the serial console of a machine with a screen when asked, and names SPICE", async () => {
    const { session, talk, type } = await onTerminal(overSsh, "desk", "--serial");
    await talk();
    await type(CTRL_RIGHT_BRACKET);
    assert.equal((await session.done).code, 0);
    const { running, protocol } = await tunnel(overSsh, "spicy");
    await running.kill("SIGINT");
    assert.equal(protocol, "spice");
  });

  it("follows a screen to its new port after a restart by hand, and shows no other VM's meanwhile", async () => {
    const { running, view } = await tunnel(overSsh, "desk");
    const portOf = async (vm: string) => /<graphics [^>]*?port='(\d+)'/.exec(await rack.virsh("dumpxml", vm))![1]!;
    const [desk, spicy] = ["desk", "spicy"].map((name) => `lab-${name}`) as [string, string];
    const [before, other] = [await portOf(desk), await portOf(spicy)];
    for (const vm of [desk, spicy]) await rack.virsh("destroy", vm);
    assert.equal(await view(), "");
    await running.waitFor(/desk: it is off/);
    for (const vm of before < other ? [spicy, desk] : [desk, spicy]) await rack.virsh("start", vm);
    assert.notEqual(await portOf(desk), before);
    assert.equal(await view(), HANDSHAKE);
    await running.kill("SIGINT");
  });

  it("says why it cannot open one", async () => {
    const refusal = async (...args: string[]) => {
      const { code, stderr } = await open(overSsh, ...args).done;
      return `${code} ${stderr}`;
    };
    assert.match(await refusal("idle"), /^1 idle: it is off\. Set power: "on"/);
    assert.match(await refusal("plain", "--screen"), /^1 plain: it runs with no screen/);
    assert.match(await refusal("plain"), /^1 plain: .* needs a terminal.*keelson logs plain/);
    await rack.virsh("undefine", "lab-idle");
    assert.match(await refusal("idle"), /^1 idle: rack no longer has its VM lab-idle/);
    await rack.write("/etc/ssh/sshd_config.d/closed.conf", "AllowTcpForwarding no\n");
    await rack.run("systemctl restart ssh.service");
    assert.match(await refusal("desk"), /^1 desk: rack could not reach 127\.0\.0\.1:59.*AllowTcpForwarding/);
  });
});
