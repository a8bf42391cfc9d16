import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { renderStack } from "../../cli/render";
import { chartRepository, writeFiles } from "../support/charts";
import { exampleConfig, stackOf } from "../support/stacks";
import { isolatedDownloads, serve } from "../support/web";

describe("keelson render", () => {
  const downloads = isolatedDownloads();
  const out = () => join(downloads.cache, "out");
  const read = (path: string) => readFileSync(join(out(), path), "utf8");
  const render = (config: object) => renderStack(stackOf(config), out());

  it("writes each machine's files for its hypervisor, and each controller's k0s.yaml", async () => {
    const config = exampleConfig("k0s-ha");
    delete config["keelson:clusters"].home.addons;
    const { written } = await render(config);
    const filesOf = (name: string) =>
      written.filter((path) => path.startsWith(`machines/${name}/`)).map((path) => path.split("/")[2]);
    assert.deepEqual(filesOf("one"), ["cloud-config.yaml", "domain.xml", "k0s.yaml", "network-config.yaml"]);
    assert.deepEqual(filesOf("two"), ["cloud-config.yaml", "k0s.yaml", "machine.vmx", "network-config.yaml"]);
    assert.deepEqual(filesOf("three"), ["k0s.yaml"]);
    assert.match(
      read("machines/worker-2/domain.xml"),
      /data-storage.qcow2[^]*bridge="br0"|bridge="br0"[^]*data-storage.qcow2/,
    );
    assert.match(read("machines/worker-2/network-config.yaml"), /192.0.2.22\/24/);
    assert.match(read("machines/two/machine.vmx"), /networkName = "VM Network"/);
    assert.equal(parse(read("machines/three/k0s.yaml")).spec.api.address, "192.0.2.13");
  });

  it("merges the user's cloud-config, and holds no private key", async () => {
    await render(exampleConfig("kvm-one"));
    const config = parse(read("machines/first/cloud-config.yaml"));
    assert.deepEqual(config.users.map((user: any) => user.name).sort(), ["guest", "ops"]);
    assert.equal(config.ssh_keys.ed25519_private.trim(), "[secret]");
  });

  it("writes all else when a chart cannot be had, and masks every Secret", async () => {
    const config = exampleConfig("games");
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, stringData: { key: "in the clear" } };
    Object.assign(config["keelson:clusters"].mini, {
      chartMirror: (await downloads.own(serve(chartRepository([])))).url,
      manifests: { keys: { namespace: "apps", objects: [secret] } },
    });
    const { failures } = await render(config);
    assert.deepEqual(
      failures.map((failure) => /^\S+/.exec(failure)![0]),
      ["mini/agones:", "mini/kube-ops-view:", "mini/metallb:"],
    );
    const objects = (name: string) =>
      parseAllDocuments(read(`clusters/mini/manifests/${name}.yaml`)).map((one) => one.toJS());
    assert.deepEqual(objects("01-metallb")[0].spec, { addresses: ["192.0.2.200-192.0.2.220"] });
    assert.equal(objects("02-agones")[0].spec.ports[0].containerPort, 7654);
    assert.deepEqual(objects("03-keys")[0].stringData, { key: "[secret]" });
    assert.equal(parse(read("clusters/mini/values/kube-ops-view.yaml")).env.TZ, "Asia/Seoul");
  });

  it("removes its own stale files, and touches no others", async () => {
    await render(exampleConfig("kvm-one"));
    writeFiles(out(), { "notes.txt": "mine" });
    await render({});
    assert.deepEqual([existsSync(join(out(), "machines")), read("notes.txt")], [false, "mine"]);
    writeFiles(out(), { "machines/first/domain.xml": "mine" });
    await assert.rejects(render(exampleConfig("kvm-one")), /domain.xml was not written by `keelson render`/);
  });
});
