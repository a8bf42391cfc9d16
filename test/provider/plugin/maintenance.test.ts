import assert from "node:assert/strict";
import { K0S_ROLLOUT } from "../../../core/resources/k0s";
import { K0S_BACKUP_SCHEDULE } from "../../../core/resources/k0s-backups";
import { K0S_NODE_NEED } from "../../../core/resources/k0s-need";
import { KVM_DATA_DISK, KVM_DOMAIN } from "../../../core/resources/kvm";
import { createContext } from "../../../provider/plugin/context";
import * as lifecycle from "../../../provider/plugin/lifecycle";
import { mindingMaintenance } from "../../../provider/plugin/maintenance";
import { plainProperties } from "../../../provider/plugin/wire";
import { RESOURCE_TYPES, resourceType } from "../../../provider/registry";
import { ConnectionError } from "../../../provider/ssh/shell";

describe("the plugin, for a host in maintenance", () => {
  const contacted = () => assert.fail("the host was contacted");
  const shells: any = { get: () => ({ run: contacted, output: contacted, dial: contacted }) };
  const warnings: string[] = [];
  const contextOf = (maintenance?: boolean) =>
    createContext({
      project: "p",
      stack: "s",
      config: { name: "rack", maintenance },
      signal: new AbortController().signal,
      shells,
      log: (_severity, message) => warnings.push(message),
    });
  const changed = (token: string, olds: object, news: object, maintenance = true) => {
    const type = mindingMaintenance(token, { outputs: {} } as any);
    const [before, after] = [
      { ready: true, ...olds },
      { ...olds, ...news },
    ].map(plainProperties);
    return lifecycle.diff(type, before!, after!, contextOf(maintenance)).changed;
  };

  it("reads, makes and removes nothing of any type", async () => {
    const state = plainProperties({ ready: true });
    for (const token of Object.keys(RESOURCE_TYPES).filter((each) => /:(kvm|esxi):|:(Node|Rollout)$/.test(each))) {
      const [type, context] = [resourceType(token), contextOf(true)];
      assert.deepEqual(await lifecycle.read(type, state, context), state);
      assert.throws(() => lifecycle.preview(type, state, undefined, context), /in maintenance, so this cannot be made/);
      await assert.rejects(lifecycle.apply(type, state, undefined, context), /cannot be made/);
      await assert.rejects(lifecycle.remove(type, state, context), /cannot be removed/);
    }
  });

  it("lets an add-on's need and a backup timer come and go for a member that is off", async () => {
    const inputs = plainProperties({ host: "rack", login: { host: "w1" }, running: false, workloads: true });
    for (const type of [K0S_NODE_NEED, K0S_BACKUP_SCHEDULE].map(resourceType)) {
      const state = await lifecycle.apply(type, inputs, undefined, contextOf(true));
      assert.equal(state.values.ready, true);
      await lifecycle.remove(type, state, contextOf(true));
    }
  });

  it("holds a change back, says so, and sees it when the maintenance ends", () => {
    const parked = { power: "off", autostart: false, parked: true, cpus: 1 };
    assert.deepEqual(changed(KVM_DOMAIN, { ...parked, parked: undefined }, { parked: true }), ["parked"]);
    assert.deepEqual(changed(KVM_DOMAIN, parked, { cpus: 2 }), []);
    assert.match(warnings.at(-1)!, /host rack is in maintenance, so a change to this waits/);
    assert.deepEqual(changed(KVM_DATA_DISK, { sizeMiB: 1 }, { sizeMiB: 2 }), []);
    assert.deepEqual(changed(KVM_DOMAIN, parked, { cpus: 2 }, false), ["cpus"]);
  });

  it("says why it needs a host that does not answer when the maintenance begins", async () => {
    const silence = new ConnectionError("unreachable", "no route to rack");
    const update = (_news: unknown, _olds: unknown, { step }: any) => step("connect", () => Promise.reject(silence));
    const type = mindingMaintenance(KVM_DOMAIN, { outputs: {}, update } as any);
    const state = plainProperties({ ready: true, power: "on" });
    await assert.rejects(lifecycle.apply(type, state, state, contextOf(true)), /no route to rack\nA host must answer/);
  });

  it("still visits a machine that may run, or may start with the host", () => {
    assert.deepEqual(changed(KVM_DOMAIN, { power: "off", autostart: true }, { autostart: false }), ["autostart"]);
    assert.deepEqual(changed(K0S_ROLLOUT, { running: true }, { running: false }), ["running"]);
    // A run that ended the maintenance started the VM, and failed before the member's own step.
    assert.deepEqual(changed(K0S_ROLLOUT, { running: false, staged: "1" }, { staged: "2" }), ["staged"]);
    assert.deepEqual(changed(K0S_ROLLOUT, { running: false, staged: "1" }, { version: "v2" }), []);
  });
});
