// Runs against the real host that KEELSON_ESXI_HOST names, and only through `npm run test:esxi`. See docs/esxi.md.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { parseSshDestination } from "../../core/connection";
import { script } from "../../core/quoting";
import { parseSizeMiB } from "../../core/sizes";
import { digestOfFile } from "../../provider/images/pin";
import { DrivenStack } from "../support/esxi/driven";
import { deployKey, program, type Shape } from "../support/esxi/programs";

const optional = (name: string) => process.env[`KEELSON_ESXI_${name}`] || undefined;
const needed = (name: string) => optional(name) ?? assert.fail(`Set KEELSON_ESXI_${name}: see docs/esxi.md.`);

const INVENTORY = `set -e
vim-cmd vmsvc/getallvms
vim-cmd hostsvc/autostartmanager/get_autostartseq
esxcli network vswitch standard list | grep Name:
ls -a "/vmfs/volumes/$1/"`;

describe("a real ESXi host", () => {
  const deploymentId = randomBytes(6).toString("hex");
  const name = `keelson-${deploymentId.slice(0, 6)}`;
  let stack: DrivenStack, shape: Shape, found: string, diskMiB: number;
  let running: Promise<unknown> = Promise.resolve();

  const up = (machine: object = {}) =>
    (running = stack.up(
      program({ ...shape, machine: { cpus: 1, memoryMiB: 1024, diskMiB, bootTimeoutSeconds: 600, ...machine } }),
    ));
  const inventory = () => stack.run(({ host }) => host.output(script(INVENTORY, shape.datastore!)));
  const inGuest = (...argv: string[]) => {
    const { address: host, hostKey } = stack.of("web");
    return stack.run((context) =>
      context.connect({ host, hostKey, user: "ops", privateKey: deployKey.privateKey }, "web").output(argv),
    );
  };

  before(async () => {
    const { user = "root", ...target } = parseSshDestination(needed("HOST"));
    const file = optional("IMAGE");
    diskMiB = parseSizeMiB(optional("DISK") ?? "20GiB");
    shape = {
      deploymentId,
      datastore: needed("DATASTORE"),
      ...(file
        ? { image: { source: { kind: "file", file }, digest: await digestOfFile(file) } }
        : { base: needed("BASE") }),
      lan: optional("PORT_GROUP"),
      nic: { address: optional("ADDRESS"), gateway: optional("GATEWAY") },
      network: { vswitch: { name }, portGroup: { name, vlan: 7, security: { forgedTransmits: true } } },
      disks: { data: { retain: false } },
    };
    stack = new DrivenStack(
      { ...target, user, password: optional("PASSWORD"), privateKeyFile: optional("KEY_FILE") },
      name,
    );
    found = await inventory();
    // The test that is cancelled fails, and the clean-up follows.
    process.once("SIGINT", () => stack.cancel());
  });

  after(async () => {
    await running.catch(() => {});
    if (stack?.state.size) await stack.destroy();
  });

  it("clones a machine whose NICs and data disk are where the guest expects them", async () => {
    await up();
    assert.match(
      await inGuest("ip", "-oneline", "address"),
      new RegExp(`enx${stack.of("web").macs.back.replaceAll(":", "")} +inet 192.168.0.1/`),
    );
    assert.ok((await inGuest("ls", "/dev/disk/by-id")).includes(stack.of("data").device.split("/").at(-1)));
    await inGuest("mountpoint", "/srv/data");
    await inGuest("sudo", "touch", "/srv/data/kept");
  });

  it("finds no drift", async () => {
    await (running = stack.refresh());
    assert.deepEqual(await up(), []);
  });

  it("changes CPUs and grows the disk in place", async () => {
    diskMiB += 1024;
    await up({ cpus: 2 });
    assert.equal(await inGuest("nproc"), "2\n");
  });

  it("rebuilds the machine and keeps its data", async () => {
    const { hostKey } = stack.of("web");
    await up({ generation: 2 });
    assert.notEqual(stack.of("web").hostKey, hostKey);
    await inGuest("test", "-e", "/srv/data/kept");
  });

  it("leaves the host as it found it", async () => {
    await (running = stack.destroy());
    assert.equal(await inventory(), found);
  });
});
