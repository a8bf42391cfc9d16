// lab: about 45 s
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import assert from "node:assert/strict";
import { posix } from "node:path";
import { locked } from "../../provider/esxi/lock";
import type { SimulatedEsxi } from "../support/esxi";
import type { Program } from "../support/esxi/driven";
import { guestinfo } from "../support/esxi/guestinfo";
import { tinyImage } from "../support/esxi/images";
import { bench, program } from "../support/esxi/programs";
import { closed, settings } from "../support/esxi/state";
import { debian, eventually, scratch } from "./support";
import { everything, seed, removeFinishedMachine, sweep, type Trial } from "./support/sweep";

/** Runs a test on a fresh host that has the VM `base`. */
async function onHost<Result>(test: (parts: Awaited<ReturnType<typeof bench>>) => Promise<Result>, datastore?: string) {
  const parts = await bench(datastore);
  parts.esxi.addVm("base");
  return test(parts).finally(() => parts.esxi.stop());
}

/** The host, without what differs between two clean runs: keys, nonces, the order of lines and counts of starts. */
function outcome(esxi: SimulatedEsxi) {
  const { inventory, files, ...rest } = esxi.snapshot();
  const vms = esxi.host.vms.map((vm) => ({
    vmx: Object.fromEntries(Object.entries(settings(vm.loaded)).filter(([key]) => !key.startsWith("guestinfo."))),
    disks: esxi.host.disksOf(vm).map((disk) => esxi.disk(disk)),
    power: vm.power,
    autostart: vm.autostart,
  }));
  return { ...rest, vms, files: Object.keys(files) };
}

describe("ESXi under faults", () => {
  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    await debian(["busybox", "qemu-utils"]);
  });

  describe("when any command fails, loses its connection, or is the plugin's last", () => {
    let image: object;
    before(() => void (image = tinyImage("vmdk")));
    const disks = { data: { retain: false } };
    const first = () =>
      program({ image, disks, network: { vswitch: { uplinks: ["vmnic1"] }, portGroup: { vlan: 5 } } });
    const second = () =>
      program({
        image,
        disks: { data: { retain: false, sizeMiB: 2048 } },
        network: { vswitch: { uplinks: ["vmnic2"], mtu: 9000 }, portGroup: { security: { promiscuous: true } } },
        machine: { cpus: 4, diskMiB: 30720, autostart: false },
      });
    const phases: Record<string, [from: () => Program, to: () => Program]> = {
      create: [() => ({}), first],
      update: [first, second],
      rebuild: [() => program({ disks }), () => program({ disks, machine: { generation: 2 } })],
      delete: [first, () => ({})],
    };

    /** Gives the host after the run that follows the fault, and how many commands the disturbed run sent. */
    function run([from, to]: (typeof phases)[string], { at, kind, recover, last }: Trial) {
      return onHost(async ({ esxi, stack }) => {
        const empty = esxi.snapshot();
        await stack.up(from());
        let sent = 0;
        esxi.sshd.intercept = () => {
          if (stack.killed) return "fail";
          if (++sent !== at) return undefined;
          stack.killed = kind === "kill";
          return kind === "fail" ? "fail" : "drop";
        };
        await stack.up(to()).catch((error) => assert.ok(at > 0, error));
        await esxi.sshd.idle();
        esxi.sshd.intercept = undefined;
        stack.killed = false;
        if (recover) await stack.up(to());
        const reached = outcome(esxi);
        await stack.destroy();
        if (last) await removeFinishedMachine(stack, to());
        assert.deepEqual(esxi.snapshot(), empty);
        return { commands: sent, reached };
      });
    }

    it("destroys a VM that the state never heard of, with the data disk that it holds", async () => {
      const { commands } = await run(phases.create!, { at: 0, kind: "fail", recover: true });
      const { reached } = await run(phases.create!, { at: commands - 1, kind: "kill", recover: false });
      assert.equal(reached.vms.at(-1)!.disks.length, 2);
      await run(phases.create!, { at: commands, kind: "kill", recover: false, last: true });
    });

    for (const [name, phase] of Object.entries(phases)) {
      it(`finishes an interrupted ${name} at the next run, and destroy leaves nothing`, () =>
        sweep(name, 3, (trial) => run(phase, trial)));
    }
  });

  describe("strangers", () => {
    const plant: Record<string, [(esxi: SimulatedEsxi) => unknown, RegExp]> = {
      VM: [(esxi) => esxi.addVm("dev-web"), /VM named dev-web exists, and was not made by Keelson/],
      vSwitch: [
        (esxi) => esxi.host.switches.set("dev-back", { mtu: 9000, uplinks: [], active: [], security: closed() }),
        /vSwitch "dev-back": it exists, and was not made by Keelson/,
      ],
      "port group": [
        (esxi) => esxi.host.portGroups.set("dev-back", { vswitch: "vSwitch0", vlan: 9, security: {} }),
        /port group "dev-back": it exists, and was not made by Keelson/,
      ],
      disk: [
        (esxi) => esxi.addVm("dev-web.data.data", { folder: "keelson-disk-dev-web.data" }),
        /data.vmdk exists, and was not made by Keelson/,
      ],
    };
    for (const [what, [make, message]] of Object.entries(plant)) {
      it(`leaves a ${what} with our name as it is`, () =>
        onHost(async ({ esxi, stack }) => {
          make(esxi);
          const before = esxi.snapshot();
          const network = { vswitch: { adopt: true }, portGroup: { adopt: true } };
          await assert.rejects(stack.up(program({ network, disks: { data: { retain: false } } })), message);
          await stack.refresh();
          await stack.destroy();
          assert.deepEqual(esxi.snapshot(), before);
        }));
    }

    it("never takes the management network's uplink", () =>
      onHost(async ({ esxi, stack }) => {
        const before = esxi.snapshot();
        await assert.rejects(
          stack.up(program({ network: { vswitch: { uplinks: ["vmnic0"] } } })),
          /vmnic0 is an uplink of .*vSwitch0/,
        );
        await stack.destroy();
        assert.deepEqual(esxi.snapshot(), before);
      }));

    it("keeps our vSwitch while a stranger's port group is on it", () =>
      onHost(async ({ esxi, stack }) => {
        await stack.up(program({ network: {}, machine: false }));
        esxi.host.portGroups.set("theirs", { vswitch: "dev-back", vlan: 0, security: {} });
        await stack.destroy();
        assert.deepEqual([esxi.host.portGroups.has("theirs"), esxi.host.portGroups.has("dev-back")], [true, false]);
      }));

    it("lets one of two stacks with the same name win a race, and the other's destroy spares it", () =>
      onHost(async ({ esxi, stack, another }) => {
        const stacks = [stack, another()];
        const results = await Promise.allSettled(
          stacks.map((each, index) => each.up(program({ deploymentId: `00000000000${index}` }))),
        );
        const loser = results.findIndex(({ status }) => status === "rejected");
        assert.match((results[loser] as any).reason.message, /belongs to web of keelson\/dev/);
        assert.equal(results[1 - loser]!.status, "fulfilled");
        const before = esxi.snapshot();
        await stacks[loser]!.destroy();
        assert.deepEqual(esxi.snapshot(), before);
      }));
  });

  it("keeps secrets out of command lines, logs and every file but the VMX, which its owner alone can read", () =>
    onHost(async ({ esxi, stack }) => {
      stack.ssh = { ...stack.ssh, password: (esxi.sshd.password = "MARKER-password") };
      const machine = { passwordHash: "$6$MARKER-hash", userData: "#cloud-config\nfinal_message: MARKER-data" };
      esxi.override = ([, verb]) => (verb === "solo/registervm" ? { code: 1, stderr: "no" } : undefined);
      const error = await stack.up(program({ machine })).catch(String);
      esxi.override = undefined;
      await stack.up(program({ machine }));

      const vm = esxi.vm("dev-web");
      const encoded = esxi.vmx("dev-web")["guestinfo.userdata"]!.slice(20, 60);
      const leaks = (text: string) => /MARKER|PRIVATE KEY/.test(text) || text.includes(encoded);
      assert.match(guestinfo(vm, "userdata"), /MARKER-hash[^]*MARKER-data/);
      assert.deepEqual([error, ...esxi.sshd.commands, ...stack.log].map(String).filter(leaks), []);
      const files = esxi.files();
      const small = Object.keys(files).filter((path) => Number(files[path]!.split(" ")[1]) < 1e6);
      assert.deepEqual(
        small.filter((path) => leaks(esxi.host.read(path))),
        [vm.path],
      );
      assert.deepEqual([files[vm.path]!.slice(0, 3), files[posix.dirname(vm.path)]!.slice(0, 3)], ["600", "700"]);
    }));

  it("takes any text for a datastore, port group or base VM, and runs none of it", async () => {
    const pieces = [
      " ",
      "'",
      '"',
      "[",
      "] ",
      "é",
      "日本",
      "$(touch ran)",
      "`touch ran`",
      ";",
      "&",
      "<",
      "|22",
      "*",
      "\\",
      "-",
      "#",
      "%s",
      "x",
    ];
    const name = fc
      .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 })
      .map((parts) => `${parts.join("")}z`);
    const nasty = `-${pieces.join("")}`;
    const works = (datastore: string, lan: string, group: string, base: string) =>
      onHost(async ({ esxi, stack }) => {
        esxi.addVm(base);
        esxi.host.portGroups.set(lan, { vswitch: "vSwitch0", vlan: 0, security: {} });
        const before = esxi.snapshot();
        const wanted = program({
          datastore,
          base,
          lan,
          network: { portGroup: { name: `${group}2` } },
          disks: { data: { retain: false } },
        });
        await stack.up(wanted);
        const vmx = esxi.vmx("dev-web");
        assert.deepEqual([vmx["ethernet0.networkname"], vmx["ethernet1.networkname"]], [lan, `${group}2`]);
        assert.equal(
          esxi.disk(esxi.host.disksOf(esxi.vm("dev-web"))[0]!).text,
          Buffer.from(`disk of ${base}`).subarray(0, 64).toString(),
        );
        await stack.refresh();
        assert.deepEqual(await stack.up(wanted), []);
        await stack.destroy();
        assert.deepEqual([esxi.snapshot(), esxi.host.exists("/ran")], [before, false]);
      }, datastore);
    const options = {
      seed,
      numRuns: everything ? 30 : 2,
      examples: [[nasty, nasty, nasty, nasty]] as any,
      endOnFailure: true,
    };
    await fc.assert(fc.asyncProperty(name, name, name, name, works), options);
  });

  it("gives a dead run's lock to one of many runs at a time", () =>
    onHost(async ({ esxi, another }) => {
      for (let round = 0; round < 3; round++) {
        mkdirSync(esxi.host.jail.path("/tmp/keelson.lock"));
        writeFileSync(esxi.host.jail.path("/tmp/keelson.lock/pid"), "99999999\n");
        let inside = 0;
        const work = async () => {
          assert.equal(++inside, 1);
          await setTimeout(50);
          inside--;
        };
        await Promise.all([1, 2, 3, 4].map(() => another().run((context) => locked(context, work))));
        assert.deepEqual(readdirSync(esxi.host.jail.path("/tmp")), []);
      }
    }));

  it("ends at a cancel while the host is silent, and leaves no lock", () =>
    onHost(async ({ esxi, stack }) => {
      esxi.sshd.intercept = (command) =>
        command.startsWith("vmkfstools") ? (setImmediate(stack.cancel), "silence") : undefined;
      await assert.rejects(stack.up(program()), /esx: copy the base VM "base": cancelled/);
      await eventually("the lock to go", () => !esxi.host.exists("/tmp/keelson.lock"));
    }));
});
