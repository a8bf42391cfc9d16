// lab: about 60 s
import assert from "node:assert/strict";
import { debian, eventually, LabNetwork, scratch, Server } from "./support";
import { blankImage, holdings, POOL } from "./support/kvm";
import { DrivenKvm, kvmProgram } from "./support/kvm-driven";

describe("a KVM host that has other tenants", () => {
  let network: LabNetwork, rack: Server, image: string, empty: any;
  const STRANGER = `<domain type="qemu"><name>dev-web</name><memory unit="MiB">96</memory><vcpu>1</vcpu>
    <os><type arch="x86_64" machine="q35">hvm</type></os><devices>
    <disk type="file" device="disk"><driver type="qcow2"/><source file="/srv/theirs/root.qcow2"/><target dev="vda"/></disk>
    <interface type="bridge"><mac address="52:54:00:11:22:33"/><source bridge="br0"/></interface></devices></domain>`;
  const theirs = () =>
    rack.run(
      "virsh dumpxml dev-web; virsh net-dumpxml dev-back; virsh pool-dumpxml theirs | grep -E 'uuid|path'; sha256sum /srv/theirs/*",
    );

  before(async () => {
    process.env.KEELSON_CACHE_DIR = scratch("cache");
    network = await LabNetwork.create();
    await debian(["qemu-system-arm", "qemu-efi-aarch64"]);
    const arm = ["/usr/bin/qemu-system-aarch64", "/usr/share/AAVMF", "/usr/share/qemu/firmware/60-edk2-aarch64.json"];
    const readOnlyBinds = Object.fromEntries(arm.map((path) => [path, path]));
    rack = await Server.start(network, { name: "rack", address: "192.0.2.2", kvm: true, readOnlyBinds });
    [image, empty] = [await blankImage(), await holdings(rack)];
  });
  after(() => network.stop());

  describe("with a stranger's VM, network and pool under our names", () => {
    before(async () => {
      await rack.run("virsh pool-define-as theirs dir --target /srv/theirs; virsh pool-start theirs --build");
      await rack.virsh("vol-create-as", "theirs", "root.qcow2", "2G", "--format", "qcow2");
      await rack.run("cat | virsh define /dev/stdin", { input: STRANGER });
      await rack.run("cat | virsh net-define /dev/stdin", { input: "<network><name>dev-back</name></network>" });
    });
    after(() =>
      rack.run(
        "virsh net-undefine dev-back; virsh pool-destroy theirs; virsh pool-delete theirs; virsh pool-undefine theirs",
      ),
    );

    it("refuses each by name, and leaves them byte for byte", async () => {
      const [stack, before] = [new DrivenKvm(rack), await theirs()];
      const path = "/srv/theirs";
      await assert.rejects(
        stack.up(await kvmProgram(image, { path })),
        /rack: .*VM named dev-web exists, and was not made by Keelson/,
      );
      await assert.rejects(
        stack.up(await kvmProgram(image, { path, network: {} })),
        /network named dev-back exists, and was not/,
      );
      await stack.refresh();
      await stack.destroy();
      assert.equal(await theirs(), before);
    });

    it("adopts the VM untouched once the stack describes it, and owns it from then on", async () => {
      const stack = new DrivenKvm(rack);
      const adopting = { adopt: "dev-web", power: "off", autostart: false };
      const unmarked = async () => (await theirs()).replace(/ *<metadata>[^]*<\/metadata>\n/, "");
      const before = await theirs();
      await assert.rejects(
        stack.up(await kvmProgram(image, { machine: adopting })),
        /describe it as it is first: memory: 96MiB/,
      );

      await stack.up(await kvmProgram(image, { machine: { ...adopting, memoryMiB: 96 } }));
      assert.equal(await unmarked(), before);
      assert.deepEqual(stack.of("web").macs, { lan: "52:54:00:11:22:33" });
      await stack.up(await kvmProgram(image, { machine: { ...adopting, memoryMiB: 128 } }));
      assert.match(await rack.virsh("dominfo", "dev-web"), /131072 KiB/);
      await stack.destroy();
      assert.deepEqual([await rack.virsh("list", "--all", "--name"), await rack.run("ls /srv/theirs")], ["", ""]);
    });
  });

  it("lets two stacks of one name run at once on one base image, and each leave the other whole", async () => {
    const [ours, colleagues] = [new DrivenKvm(rack), new DrivenKvm(rack)];
    const other = { deploymentId: "ba9876543210", machine: { name: "db", power: "off" } };
    await Promise.all([ours.up(await kvmProgram(image)), colleagues.up(await kvmProgram(image, other))]);
    assert.equal(
      [...ours.commands, ...colleagues.commands].filter((line) => /vol-upload.*keelson-base/.test(line)).length,
      1,
    );
    const clash = await kvmProgram(image, { ...other, machine: { name: "web" } });
    await assert.rejects(
      colleagues.up({ ...clash, web: (await kvmProgram(image, other)).web!, twin: clash.web! }),
      /belongs to web of keelson\/dev/,
    );

    await ours.destroy();
    assert.deepEqual((await holdings(rack)).domains, ["dev-db"]);
    await rack.run(`qemu-img check -q ${POOL}/*-db.root-1.qcow2`);
    await colleagues.destroy();
    assert.deepEqual(await holdings(rack), empty);
  });

  it("takes a running machine, its disk and its network back after the state is lost", async () => {
    const lost = new DrivenKvm(rack);
    await lost.up(await kvmProgram(image, { network: {}, disk: { retain: true } }));
    const pid = await rack.run("cat /run/libvirt/qemu/dev-web.pid");
    const [found, deploymentId] = [new DrivenKvm(rack), "ba9876543210"];
    const disk = { adopt: lost.of("data").path };
    await found.up(
      await kvmProgram(image, { deploymentId, network: { adopt: true }, disk, machine: { adopt: "dev-web" } }),
    );

    assert.equal(await rack.run("cat /run/libvirt/qemu/dev-web.pid"), pid);
    assert.equal(found.of("web").hostKey, lost.of("web").hostKey);
    await lost.destroy();
    assert.match(await rack.run(`virsh domstate dev-web; ls ${POOL}`), /running[^]*web\.root-1/);
    await found.destroy();
    assert.deepEqual(await holdings(rack), empty);
  });

  it("runs on qemu:///session, with ports on 127.0.0.1 and no change to the host's network", async () => {
    const [stack, links] = [new DrivenKvm(rack, "qemu:///session"), await rack.run("ip -brief link")];
    await stack.up(await kvmProgram(image, { nic: { attachment: { kind: "user" }, ports: { 22: 20022 } } }));

    assert.match(await rack.run("ss -Hltnp"), /127\.0\.0\.1:20022 .*qemu/);
    assert.equal(await rack.run("ip -brief link"), links);
    assert.equal(stack.of("pool").folder, "/home/ops/.local/share/libvirt/keelson");
    await stack.refresh();
    assert.deepEqual([stack.of("web").ready, stack.of("web").address], [true, "10.0.2.15"]);
    await stack.destroy();
    assert.notEqual((await rack.attempt("ls /home/ops/.local/share/libvirt/keelson")).code, 0);
  });

  it("starts an arm64 guest's UEFI firmware, logs its console, and removes its variables with it", async () => {
    const stack = new DrivenKvm(rack);
    await stack.up(await kvmProgram(image, { machine: { arch: "arm64", firmware: "uefi", memoryMiB: 256 } }));

    await eventually("the firmware to speak", () => rack.run(`grep -a UEFI ${POOL}/*-web.console.log`), 600);
    assert.match(
      await rack.run("virsh dumpxml dev-web; ls /var/lib/libvirt/qemu/nvram"),
      /arch='aarch64'[^]*\ndev-web_VARS/,
    );
    await stack.destroy();
    assert.deepEqual(await holdings(rack), empty);
  });

  it("makes no pool until the state has the host and something needs one", async () => {
    const [stack, program] = [new DrivenKvm(rack), await kvmProgram(image)];
    await stack.up({ pool: program.pool! });
    await stack.refresh();
    assert.deepEqual([await stack.up({ pool: program.pool! }), await holdings(rack)], [[], empty]);

    await stack.up(program);
    assert.equal(await rack.run(`ls ${POOL} | grep -F .pool.`), stack.of("pool").claim);
    await stack.destroy();
    assert.deepEqual(await holdings(rack), empty);
  });

  it("keeps a machine when its host's entry is replaced after the pool was undefined by hand", async () => {
    const [stack, { pool, ...rest }] = [new DrivenKvm(rack), await kvmProgram(image)];
    await stack.up({ pool: pool!, ...rest });
    const disks = () => rack.run(`virsh list --name; stat -c %i ${POOL}/*.qcow2`);
    const was = await disks();
    await rack.run("pool=$(virsh -q pool-list --name); virsh pool-destroy $pool; virsh pool-undefine $pool");
    await stack.refresh();
    assert.equal(stack.of("pool").ready, false);

    stack.state.set("former", stack.state.get("pool")!);
    stack.state.delete("pool");
    assert.deepEqual(await stack.up({ pool: pool!, ...rest }), ["pool", "image", "former"]);
    assert.equal(await disks(), was);
    await stack.destroy();
    await rack.run(["rmdir", POOL]);
    assert.deepEqual(await holdings(rack), empty);
  });

  it("keeps any text in a folder's or stack's name as text", async () => {
    const path = `/srv/a "b" 'c' $(touch ran) \`touch ran\` ; <d> & é \\ -x`;
    const stack = new DrivenKvm(rack, undefined, "-a.b_c");
    await stack.up(await kvmProgram(image, { path, disk: {}, network: {} }));
    await rack.run(["touch", `${path}/их файл.txt`]);
    await stack.refresh();

    assert.deepEqual(
      [...stack.state.keys()].filter((name) => stack.of(name).ready),
      ["pool", "image", "back", "data", "web"],
    );
    assert.match(await rack.run(["ls", path]), /web\.root-1\.qcow2/);
    await stack.up(await kvmProgram(image, { path, machine: false }));
    await stack.up({ pool: (await kvmProgram(image, { path })).pool! });
    await rack.run(["rm", `${path}/их файл.txt`]);
    await stack.destroy();
    assert.deepEqual(
      [await holdings(rack), await rack.run("find /home /tmp /ran -name ran 2>/dev/null || true")],
      [empty, ""],
    );
  });

  it("keeps secrets out of commands, logs and every file but the seed, which its owner alone can read", async () => {
    const stack = new DrivenKvm(rack);
    const machine = {
      passwordHash: "$6$MARKER",
      userData: "final_message: MARKER",
      deployKey: { publicKey: "k", privateKey: "MARKER" },
    };
    await stack.up(await kvmProgram(image, { machine }));

    assert.deepEqual(
      [...stack.commands, ...stack.log].filter((line) => /MARKER|PRIVATE KEY/.test(line)),
      [],
    );
    const search =
      "grep -rlaD skip MARKER /etc/libvirt /run/libvirt /var/lib/libvirt /var/log /tmp /home | xargs -r stat -c '%a %n'";
    assert.equal(await rack.run(search), `600 ${POOL}/keelson-0123456789ab-web.seed.iso`);
    await stack.destroy();
    assert.equal(await rack.run(search), "");
  });

  it("waits for the host's lock, and stops waiting at a cancel", async () => {
    const holder = rack.start([
      "flock",
      "/usr/bin/virsh",
      "sh",
      "-c",
      "echo held; until [ -e /tmp/free ]; do sleep 0.1; done",
    ]);
    await holder.waitFor(/held/);
    const stack = new DrivenKvm(rack);
    const up = assert.rejects(stack.up(await kvmProgram(image)), /rack: connect and take the host's lock: cancelled/);
    await eventually("the wait to show", () =>
      stack.log.some((line) => line.includes("waiting for another Keelson run")),
    );
    stack.cancel();
    await up;
    await rack.run("touch /tmp/free");
    assert.deepEqual(await holdings(rack), empty);
  });
});
