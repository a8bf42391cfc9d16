// lab: about 180 s
import assert from "node:assert/strict";
import { chmodSync, writeFileSync } from "node:fs";
import { diskBytes } from "../lab/snapshots/kvm-cases";
import { debian, LabNetwork, scratch, Server } from "../lab/support";
import { DisturbedMoves } from "../lab/support/disturbed-moves";
import { disturbEsxi } from "../lab/support/esxi-faults";
import { blankImage, POOL } from "../lab/support/kvm";
import type { Wish } from "../lab/support/move-driven";
import { sweep, type Trial } from "../lab/support/sweep";
import { disturbVirsh } from "../lab/support/virsh-faults";
import type { SimulatedEsxi } from "../support/esxi";
import type { Program } from "../support/esxi/driven";
import { bench, program } from "../support/esxi/programs";
import { extentOf, head } from "../support/esxi/vmkfstools";

const MIB = 2 ** 20;
const EMPTY = `virsh -q 'destroy dev-web; undefine dev-web' >/dev/null 2>&1; rm -f ${POOL}/*-web.* /srv/fast/*-web.*; true`;
const DESCRIBE = `virsh -q 'list --all; dominfo dev-web; dumpxml --inactive dev-web' 2>/dev/null |
  grep -oE 'dev-web +(running|shut off)|Autostart: +\\w+|"move"|<kernel'; find ${POOL} /srv/fast -name '*-web.*' | sort`;

/** A guest writes a new byte whenever it can, and the machine must end with the last one on both disks. */
describe("moves when any command fails, loses its answer, or is the plugin's last", () => {
  let network: LabNetwork, servers: Record<"left" | "right", Server>, image: string;
  let byte = 0;
  const nextByte = () => (byte = (byte % 200) + 1);
  const runsOn = async (server: Server) => (await server.virsh("list", "--name")).includes("dev-web");
  const esxiDisks = (esxi: SimulatedEsxi) =>
    esxi.host.disksOf(esxi.vm("dev-web")).map((disk) => extentOf(esxi.host, disk));
  const runsOnEsxi = (esxi: SimulatedEsxi) => esxi.host.vms.some(({ power }) => power === "Powered on");

  async function targetsOn(server: Server) {
    return (await server.virsh("domblklist", "dev-web")).match(/\w+(?= +\S+\.qcow2)/g)!;
  }
  async function writeOn(server: Server) {
    await diskBytes(server).write(nextByte(), ...(await targetsOn(server)));
  }
  async function assertLatestOn(server: Server) {
    assert.deepEqual(await diskBytes(server).read(...(await targetsOn(server))), [byte, byte]);
  }
  function writeOnEsxi(esxi: SimulatedEsxi) {
    const content = Buffer.alloc(MIB + 1).fill(nextByte(), MIB);
    for (const file of esxiDisks(esxi)) writeFileSync(esxi.host.jail.path(file), content, { flag: "r+" });
  }

  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    await debian(["busybox"]);
    network = await LabNetwork.create();
    const faults = scratch("faults");
    chmodSync(faults, 0o755);
    const start = (name: string, address: string) =>
      Server.start(network, { name, address, kvm: true, binds: { [faults]: "/faults" } });
    const [left, right] = await Promise.all([start("left", "192.0.2.2"), start("right", "192.0.2.3")]);
    [servers, image] = [{ left, right }, await blankImage()];
  });
  after(() => network.stop());

  /** The machine goes to and fro, so each case starts where the last one ended. */
  function sweepOnKvm(phase: string, wishes: [Wish, Wish]) {
    it(`finishes an interrupted ${phase} at the next run, with one VM that has the newest bytes`, async () => {
      const all = Object.values(servers);
      const outcomes: unknown[] = [];
      let stack: DisturbedMoves | undefined;
      let turn = 0;
      await sweep(phase, 2, async (trial) => {
        if (!stack) {
          for (const server of all) await server.run(["sh", "-c", EMPTY]);
          stack = new DisturbedMoves(servers, image);
          await stack.deploy({ ...wishes[turn % 2]!, movedFrom: undefined });
        }
        const [moving, from, wish] = [stack, wishes[turn % 2]!, wishes[++turn % 2]!];
        // A case that fails leaves the next one to start anew.
        stack = undefined;
        await writeOn(servers[from.host as "left"]);
        const { error, runs, reads } = await disturbVirsh(all, moving, trial, () => moving.deploy(wish));
        assert.ok(trial.at > 0 || error === undefined, error);
        const running = (await Promise.all(all.map(runsOn))).flatMap((runs, index) => (runs ? all[index]! : []));
        assert.ok(running.length < 2, "it runs on both hosts");
        if (running[0]) await writeOn(running[0]);
        await moving.deploy(wish);

        await assertLatestOn(servers[wish.host as "left"]);
        const found = await Promise.all(all.map((server) => server.run(["sh", "-c", DESCRIBE])));
        assert.deepEqual(
          found.join("\n").match(/running|shut off|Autostart.*|"move"|<kernel/g)?.length,
          2,
          found.join("\n"),
        );
        assert.match(found.join("\n"), /running\nAutostart: +enable/);
        assert.equal(found.join("\n").match(/\.qcow2$/gm)!.length, 2, found.join("\n"));
        assert.deepEqual(found, (outcomes[turn % 2] ??= found));
        stack = moving;
        return { commands: runs, reads, reached: "checked against the first move in this direction" };
      });
    });
  }

  sweepOnKvm("move between hosts", [
    { host: "left", movedFrom: "right" },
    { host: "right", movedFrom: "left" },
  ]);
  sweepOnKvm("move between pools", [
    { host: "left", pool: "fast" },
    { host: "left", diskPool: "fast" },
  ]);

  const small = { wait: false, cpus: 1, memoryMiB: 64, diskMiB: 64 };
  const onEsxi = () =>
    program({
      disks: { data: { retain: false, sizeMiB: 16 } },
      machine: small,
      nic: { address: undefined, dhcp: false },
    });
  async function withEsxi<Result>(work: (parts: Awaited<ReturnType<typeof bench>>) => Promise<Result>) {
    const parts = await bench();
    parts.esxi.addVm("base", { diskBytes: 16 * MIB });
    return work(parts).finally(() => parts.esxi.stop());
  }

  it("finishes an interrupted move between datastores at the next run, with the newest bytes", () =>
    sweep("move between datastores", 2, (trial) =>
      withEsxi(async ({ esxi, stack }) => {
        esxi.host.addDatastore("nvme1");
        const { server, data, web } = onEsxi();
        const placed = ([type, inputsOf]: Program[string], isMachine: boolean): Program[string] => [
          type,
          (of) => ({
            ...inputsOf(of),
            storage: { name: "fast", source: { name: "nvme1" } },
            placement: {
              datastore: of("fast").datastore,
              named: true,
              dataPools: isMachine ? [of("fast").datastore] : undefined,
            },
          }),
        ];
        const fast: Program[string] = ["Datastore", () => ({ datastoreName: "nvme1" })];
        const to = { server: server!, fast, data: placed(data!, false), web: placed(web!, true) };
        await stack.up(onEsxi());
        writeOnEsxi(esxi);
        const { error, runs, reads } = await disturbEsxi(esxi, stack, trial, () => stack.up(to));
        assert.ok(trial.at > 0 || error === undefined, error);
        if (runsOnEsxi(esxi)) writeOnEsxi(esxi);
        await stack.up(to);
        const held = esxiDisks(esxi).map((file) => [
          esxi.host.datastoreOf(file)!.name,
          head(esxi.host, file, MIB + 1)[MIB],
        ]);
        assert.deepEqual(held, [
          ["nvme1", byte],
          ["nvme1", byte],
        ]);
        const vms = esxi.host.vms.map(({ path, power, autostart }) => [path, power, autostart?.action]);
        return { commands: runs, reads, reached: [vms, Object.keys(esxi.files())] };
      }),
    ));

  for (const side of ["ESXi", "KVM"]) {
    it(`finishes a move from ESXi to KVM that was interrupted on ${side}, with the newest bytes`, () =>
      sweep(`move from ESXi to KVM, on ${side}`, 2, (trial: Trial) =>
        withEsxi(async ({ esxi, stack: { ssh } }) => {
          const { left } = servers;
          await left.run(["sh", "-c", EMPTY]);
          const stack = Object.assign(new DisturbedMoves({ left }, image), { esx: ssh });
          const from: Program = Object.fromEntries(
            Object.entries(onEsxi()).map(([name, [type, inputs]]) => [name, [`esxi:${type}`, inputs]]),
          );
          await stack.up(from);
          writeOnEsxi(esxi);
          const { deployKey, placement } = stack.of("web");
          const formerHost = { kind: "esxi", connection: stack.configOf("esx"), placement };
          const onKvm = await stack.program({ host: "left", machine: { deployKey, formerHost } });
          const moved = ([type, inputsOf]: Program[string]): Program[string] => [
            type,
            (of) => ({ ...inputsOf(of), movedFrom: "esx" }),
          ];
          const to = { server: from.server!, ...onKvm, data: moved(onKvm.data!), web: moved(onKvm.web!) };

          const move = () => stack.up(to);
          const { error, runs, reads } = await (side === "KVM"
            ? disturbVirsh([left], stack, trial, move)
            : disturbEsxi(esxi, stack, trial, move));
          assert.ok(trial.at > 0 || error === undefined, error);
          const hasArrived = await runsOn(left);
          assert.ok(!(hasArrived && runsOnEsxi(esxi)), "it runs on both hosts");
          if (hasArrived) await writeOn(left);
          else if (runsOnEsxi(esxi)) writeOnEsxi(esxi);
          await move();
          await assertLatestOn(left);
          const reached = [await left.run(["sh", "-c", DESCRIBE]), esxi.host.vms.length, Object.keys(esxi.files())];
          return { commands: runs, reads, reached };
        }),
      ));
  }
});
