import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { forgetCommand, resourcesToForget } from "../../../core/import/terraform-forget";
import { readTerraformState, type TerraformResource } from "../../../core/import/terraform-state";
import { terraformState } from "../../support/import";

/** Written by Terraform and the real provider, from test/acceptance/import. */
const recorded = (ending: string) =>
  readTerraformState(readFileSync(join(__dirname, "../../fixtures/terraform", `libvirt-0.8.3.${ending}`), "utf8"));
const addresses = (resources: readonly TerraformResource[]) => resources.map(({ address }) => address).sort();
const forgotten = (all: TerraformResource[], vm: string, needs: string[]) =>
  addresses(
    resourcesToForget(
      all,
      all.filter((resource) => resource.vm?.name === vm),
      needs,
    ),
  );

describe("a Terraform state", () => {
  it("of libvirt's provider 0.8.3 reads the same as `terraform show -json`, and keeps none of its secrets", () => {
    const sorted = (ending: string) => recorded(ending).sort((a, b) => a.address.localeCompare(b.address));
    assert.deepEqual(sorted("tfstate"), sorted("show.json"));
    assert.deepEqual(
      sorted("tfstate").flatMap(({ vm }) => vm?.name ?? []),
      ["node_0", "node_1", "Edge Proxy"],
    );
    assert.doesNotMatch(JSON.stringify(recorded("tfstate")), /not-to-be-seen/);
  });

  it("gives up with a VM its seed, base volume, pool and network, and nothing of another VM's", () => {
    const needs = ["file /srv/terraform/node-1.qcow2", "volume lab/node-1-data.raw", "network back"];
    assert.deepEqual(forgotten(recorded("tfstate"), "node_1", needs), [
      "libvirt_cloudinit_disk.seed",
      "libvirt_domain.node[1]",
      "libvirt_network.back",
      "libvirt_pool.lab",
      "libvirt_volume.base",
      "libvirt_volume.data[1]",
      "libvirt_volume.root[1]",
    ]);
  });

  it("gives a command whose addresses reach Terraform as it writes them itself", () => {
    const command = `terraform() { shift 2; printf '%s\\n' "$@"; }\n${forgetCommand(recorded("tfstate"))}`;
    const received = execFileSync("sh", ["-c", command], { encoding: "utf8" }).trimEnd().split("\n").sort();
    assert.deepEqual(received, addresses(recorded("show.json")));
    assert.ok(received.includes(`module.site["eu west"].libvirt_domain.guest["it's \\"$\${a}\\" \\\\ b"]`));
  });

  it("of libvirt's provider 0.9 knows a domain by its uuid, and a base by backing_store", () => {
    const all = readTerraformState(
      terraformState(
        ["libvirt_domain", "web", [{ id: 4, uuid: "u", name: "web" }]],
        [
          "libvirt_volume",
          "root",
          [{ id: "/p/r", path: "/p/r", name: "r", pool: "p", backing_store: { path: "/p/b" } }],
        ],
        ["libvirt_volume", "base", [{ id: "/p/b", path: "/p/b", name: "b", pool: "p", backing_store: null }]],
      ),
    );
    assert.equal(all[0]?.vm?.id, "u");
    assert.deepEqual(forgotten(all, "web", ["volume p/r"]), addresses(all));
  });

  it("of the ESXi provider gives up with a guest its disks, port group, vSwitch and resource pools", () => {
    const all = readTerraformState(
      terraformState(
        ["esxi_guest", "web", [{ id: "3", guest_name: "web", resource_pool_name: "lab/small" }]],
        ["esxi_virtual_disk", "data", [{ id: "/vmfs/volumes/ds/d/a.vmdk" }, { id: "/vmfs/volumes/ds/d/b.vmdk" }]],
        ["esxi_portgroup", "back", [{ id: "Back", name: "Back", vswitch: "s1" }]],
        ["esxi_vswitch", "s1", [{ id: "s1", name: "s1" }]],
        ["esxi_resource_pool", "pool", ["lab", "lab/small", "other"].map((name) => ({ resource_pool_name: name }))],
      ),
    );
    const going = forgotten(all, "web", ["file /vmfs/volumes/ds/d/a.vmdk", "network Back"]);
    const kept = addresses(all).filter((address) => !going.includes(address));
    assert.deepEqual(kept, ["esxi_resource_pool.pool[2]", "esxi_virtual_disk.data[1]"]);
  });

  it("of Terraform 0.11 has addresses in today's form", () => {
    const domain = (id: string) => ({ type: "libvirt_domain", primary: { id, attributes: { name: id } } });
    const modules = [
      { path: ["root"], resources: { "libvirt_domain.a": domain("a"), "data.libvirt_domain.x": domain("x") } },
      { path: ["root", "app", "db"], resources: { "libvirt_domain.b.10": domain("b") } },
    ];
    const all = readTerraformState(JSON.stringify({ version: 3, modules }));
    assert.deepEqual(addresses(all), ["libvirt_domain.a", "module.app.module.db.libvirt_domain.b[10]"]);
    assert.deepEqual(all[1]?.vm, { name: "b", id: "b" });
  });

  it("has nothing to import in data sources and deposed objects", () => {
    const instances = [{ deposed: "00000001", attributes: { id: "old" } }, { attributes_flat: { id: "new" } }];
    const state = terraformState(
      ["libvirt_domain", "a", [], { instances }],
      ["esxi_guest", "b", [{}], { mode: "data" }],
    );
    assert.deepEqual(
      readTerraformState(state).map(({ vm }) => vm?.id),
      ["new"],
    );
  });
});
