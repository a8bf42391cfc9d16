import assert from "node:assert/strict";
import type { Context } from "../../../provider/plugin/context";
import { diff, preview } from "../../../provider/plugin/lifecycle";
import { resourceType } from "../../../provider/registry";

const properties = (values: Record<string, unknown>) => ({
  values,
  secret: new Set<string>(),
  unknown: new Set<string>(),
});
const context = { memory: {}, config: {}, warn() {} } as unknown as Context;
const PLACES = {
  kvm: [{ folder: "/pool" }, { folder: "/pool", pool: { folder: "/fast" } }],
  esxi: [{ datastore: "a" }, { datastore: "b", named: true }],
};

for (const [kind, [placement, elsewhere]] of Object.entries(PLACES)) {
  describe(`a data disk that came with an adopted VM on ${kind}`, () => {
    const type = resourceType(`keelson:${kind}:DataDisk`);
    const inputs = {
      deploymentId: "0a",
      host: "rack",
      machine: "nas",
      name: "vdb",
      sizeMiB: 8,
      retain: true,
      placement,
      adopt: "/srv/d",
      vm: "NAS",
    };
    const olds = properties({ ...inputs, path: "/srv/d", device: "", ready: true });
    const changed = (more: object) => diff(type, olds, properties({ ...inputs, ...more }), context).changed;

    it("can grow, and does not mind when its machine drops `adopt`", () => {
      assert.deepEqual([changed({ sizeMiB: 16 }), changed({ vm: undefined })], [["sizeMiB"], []]);
      assert.throws(() => changed({ sizeMiB: 4 }), /cannot shrink/);
    });

    it("is never exchanged for a blank one on another host or in another pool", () => {
      const pooled = { placement: elsewhere, storage: { name: "fast", source: { path: "/fast" } } };
      for (const more of [{ host: "other" }, pooled]) assert.throws(() => changed(more), /adopted where it lies/);
      const inPool = properties({ ...olds.values, ...pooled });
      const grown = diff(type, inPool, properties({ ...inputs, ...pooled, sizeMiB: 16 }), context);
      assert.deepEqual(grown, { changed: ["sizeMiB"], replaces: [] });
    });

    if (kind === "kvm") {
      it("goes into the new host's pool when its machine moves, and back if that is undone", () => {
        const moved = properties({ ...inputs, host: "other", movedFrom: "rack" });
        assert.deepEqual(diff(type, olds, moved, context).replaces, []);
        const arrived = preview(type, moved, olds, context);
        assert.equal(arrived.values.path, "/pool/keelson-0a-nas.data-vdb.qcow2");
        const back = { ...context, config: { name: "rack" } };
        assert.deepEqual(diff(type, arrived, properties(inputs), back).replaces, []);
      });
    }

    it("has no path in a preview until the host has been asked", () => {
      assert.ok(preview(type, properties(inputs), undefined, context).unknown.has("path"));
      assert.equal(preview(type, properties(inputs), olds, context).values.path, "/srv/d");
    });
  });
}
