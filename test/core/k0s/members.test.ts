import assert from "node:assert/strict";
import { balancerRefusal, cgroupRefusal } from "../../../core/k0s/fitness";
import { rebuildLine, rebuiltAfter } from "../../../core/k0s/rebuild-order";
import { installArguments } from "../../../core/k0s/service";
import { sharedSpec } from "../../../core/k0s/spec";
import { systemPodsOf } from "../../../core/k0s/system-pods";

describe("what a k0s member needs", () => {
  it("is cgroup v2 from 1.35, unless a worker profile overrules that", () => {
    assert.match(cgroupRefusal(1, "v1.35.1+k0s.0", {})!, /cgroup v1/);
    const overruled = { workerProfiles: [{ name: "default", values: { failCgroupV1: false } }] };
    const accepted = [
      cgroupRefusal(1, "v1.34.9+k0s.0", {}),
      cgroupRefusal(2, "v1.36.3+k0s.2", {}),
      cgroupRefusal(1, "v1.36.3+k0s.2", overruled),
    ];
    assert.deepEqual(accepted, [undefined, undefined, undefined]);
  });

  it("is another balancer than Envoy on ARMv7, where there are several controllers", () => {
    assert.match(balancerRefusal("arm", sharedSpec({}, 3))!, /type: Traefik/);
    const traefik = { config: { network: { nodeLocalLoadBalancing: { type: "Traefik" } } } };
    for (const spec of [sharedSpec({}, 1), sharedSpec(traefik, 3), sharedSpec({ externalAddress: "lb" }, 3)]) {
      assert.equal(balancerRefusal("arm", spec), undefined);
    }
    assert.equal(balancerRefusal("arm64", sharedSpec({}, 3)), undefined);
  });

  it("is one --node-ip, the user's if there is one", () => {
    const member: any = { role: "worker", workloads: true, address: "192.0.2.21", flags: [], taints: [] };
    const kubelet = (...kubeletArgs: string[]) =>
      installArguments({ ...member, kubeletArgs }, "w", "2001:db8::21").at(-1);
    assert.equal(kubelet(), "--kubelet-extra-args=--node-ip=192.0.2.21,2001:db8::21 --hostname-override=w");
    assert.equal(kubelet("--node-ip=10.0.0.1"), "--kubelet-extra-args=--hostname-override=w --node-ip=10.0.0.1");
  });

  it("is only those of k0s's pods that are turned on", () => {
    assert.deepEqual(systemPodsOf(sharedSpec({ cni: "calico" }, 1), []), {
      daemons: ["kube-proxy", "calico-node"],
      dns: true,
    });
    const cilium = sharedSpec({ cni: "custom", config: { network: { kubeProxy: { disabled: true } } } }, 1);
    assert.deepEqual(systemPodsOf(cilium, []).daemons, []);
    const flags = ["--disable-components=helm,coredns", "--disable-components=network-provider"];
    assert.deepEqual(systemPodsOf(sharedSpec({}, 1), flags), { daemons: ["kube-proxy"], dns: false });
  });
});

describe("the line of rebuilds", () => {
  it("is empty for a new cluster, whatever its generations", () => {
    assert.deepEqual(rebuiltAfter(undefined, { a: 3, b: 3 }), []);
  });

  it("keeps a member that a failed run did not reach, when another is raised again", () => {
    const first = { generations: { a: 2, b: 2 }, rebuilt: rebuiltAfter({}, { a: 2, b: 2 }) };
    assert.deepEqual(rebuiltAfter(first, { a: 2, b: 3 }), ["b", "a"]);
  });

  it("leaves a majority of controllers out, and takes those that were raised last", () => {
    assert.deepEqual(rebuildLine(["w2", "c", "a", "w1"], ["a", "b", "c"], ["w1", "w2", "w3"]), ["c", "w1", "w2"]);
    assert.deepEqual(rebuildLine(["e", "b", "a"], ["a", "b", "c", "d", "e"], []), ["b", "e"]);
  });
});
