import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { parse } from "yaml";
import { readMime } from "../../../core/cloud-init/mime";
import { describeReplacement, NOT_YET_KNOWN } from "../../../core/eks/nodes/changes";
import { acceleratorOf, sharedAccelerator } from "../../../core/eks/nodes/images";
import { renderUserData } from "../../../core/eks/nodes/user-data";
import { endpointServices } from "../../../core/eks/vpc-endpoints";

describe("accelerators", () => {
  it("follow from the instance family", () => {
    const kinds = {
      nvidia: ["g4dn.xlarge", "g5g.metal", "g6e.xlarge", "gr6.4xlarge", "p4d.24xlarge", "p6-b200.48xlarge"],
      neuron: ["inf1.xlarge", "inf2.xlarge", "trn1n.32xlarge", "trn2.48xlarge"],
      undefined: ["g4ad.xlarge", "m7g.large", "i4g.large", "im4gn.large", "t3.small", "hpc7g.4xlarge"],
    };
    for (const [kind, types] of Object.entries(kinds)) {
      for (const type of types) assert.equal(String(acceleratorOf(type)), kind, type);
    }
    assert.equal(sharedAccelerator(["g6.xlarge", "m7i.large"]), undefined);
  });
});

describe("user data for Amazon Linux", () => {
  const partsOf = (userData: string, kubelet = {}) =>
    readMime(renderUserData({ family: "al2023", userData, kubelet })!).map(({ type, body }) => [type, `${body}`]);

  it("is absent when there is nothing to say", () => {
    assert.equal(renderUserData({ family: "al2023", kubelet: {}, userData: " \n" }), undefined);
  });

  it("holds the kubelet's settings, and then the user's script as it was written", () => {
    const kubelet = { maxPods: 40, evictionHard: { "memory.available": "5%" } };
    const [config, script] = partsOf("\ufeff#!/bin/sh\r\necho 'é: --x'\r\n", kubelet);
    assert.equal(config![0], "application/node.eks.aws");
    assert.deepEqual(parse(config![1]!), {
      apiVersion: "node.eks.aws/v1alpha1",
      kind: "NodeConfig",
      spec: { kubelet: { config: kubelet } },
    });
    assert.deepEqual(script, ["text/x-shellscript", "#!/bin/sh\necho 'é: --x'\n"]);
  });

  it("takes a NodeConfig, a cloud-config, and a MIME archive such as AWS's manual shows", () => {
    const config = "---\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {}\n";
    assert.deepEqual(partsOf(config), [["application/node.eks.aws", config]]);
    assert.equal(partsOf("#cloud-config\npackages: [htop]\n")[0]![0], "text/cloud-config");
    const part = (type: string, text: string) => `--B\nContent-Type: ${type}\n\n${text}\n`;
    const parts = part("application/node.eks.aws", config) + part("text/x-shellscript", "#!/bin/sh\n");
    assert.deepEqual(partsOf(`MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n${parts}--B--\n`), [
      ["application/node.eks.aws", config],
      ["text/x-shellscript", "#!/bin/sh\n"],
    ]);
  });

  it("keeps its bytes, since other bytes would replace every node", () => {
    const text = renderUserData({ family: "al2023", kubelet: { podPidsLimit: 9, maxPods: 40 } })!;
    assert.equal(text, renderUserData({ family: "al2023", kubelet: { maxPods: 40, podPidsLimit: 9 } }));
    assert.equal(createHash("sha256").update(text).digest("hex").slice(0, 16), "3b549a2c03833238");
  });
});

describe("user data for Bottlerocket", () => {
  const kubelet = { maxPods: 40, clusterDNS: ["169.254.20.10"], evictionHard: { "memory.available": "5%" } };
  const toml = (userData: string) => renderUserData({ family: "bottlerocket", kubelet, userData });
  const eviction = '[settings.kubernetes.eviction-hard]\n"memory.available" = "5%"\n';

  it("follows the user's own tables", () => {
    const mine = "# Ours.\n[settings.host-containers.admin]\nenabled = true\n";
    assert.equal(
      toml(mine),
      `${mine}[settings.kubernetes]\ncluster-dns-ip = ["169.254.20.10"]\nmax-pods = 40\n${eviction}`,
    );
  });

  it("starts no table twice, and sets no key twice", () => {
    assert.equal(
      toml('[ settings.kubernetes ] # Ours.\r\n"max-pods" = 9\r\n'),
      `[ settings.kubernetes ] # Ours.\ncluster-dns-ip = ["169.254.20.10"]\n"max-pods" = 9\n${eviction}`,
    );
    assert.throws(
      () => toml("[settings]\nkubernetes.log-level = 2"),
      /line 2: .*Put it under \[settings\.kubernetes\]/,
    );
  });

  it("refuses other text, and a long line at once", () => {
    assert.throws(() => toml("# Ours.\n\nmaxPods: 4\n"), /line 3: not the TOML/);
    const start = Date.now();
    for (const line of [" ".repeat(15_000), `[${" ".repeat(15_000)}`, '"'.repeat(15_000)]) toml(`[settings]\n${line}x`);
    assert.ok(Date.now() - start < 2000);
  });
});

describe("the words on replaced nodes", () => {
  const running = { nodes: 3, repair: false, isBehind: false, subnetIds: ["a", "b"] };

  it("count a value that only the update will give as new, and the order of subnets as nothing", () => {
    assert.equal(describeReplacement("g", { subnetIds: ["b", "a"] }, running, "1"), undefined);
    assert.match(describeReplacement("g", { subnetIds: NOT_YET_KNOWN }, running, "1")!, /to change its subnets\./);
  });

  it("tell of any new version of the launch template, and not of one that only new tags put in doubt", () => {
    const old = { ...running, templateVersion: "1", templateTags: { a: "1" } };
    const words = (planned: object, more = {}) => describeReplacement("g", planned, { ...old, ...more }, "1") ?? "";
    const [unsure, retagged] = ["1", "2"].map((a) => ({ templateVersion: NOT_YET_KNOWN, templateTags: { a } }));
    for (const text of [words({ templateVersion: "2" }), words(unsure!), words(retagged!, { isBehind: true })]) {
      assert.match(text, /to change its launch template\./);
    }
    assert.equal(words(retagged!), "");
    assert.equal(words({ templateVersion: "1" }, { isBehind: true }), "");
  });
});

describe("VPC endpoints", () => {
  const needs = { karpenter: false, podIdentity: false, extra: [] };

  it("include ec2messages only in the regions that have it", () => {
    const has = (region: string) => endpointServices({ ...needs, region }).includes("ec2messages");
    assert.ok(["eu-west-1", "us-gov-west-1", "ap-southeast-4", "ca-west-1"].every(has));
    assert.ok(!["ap-southeast-5", "ap-southeast-7", "mx-central-1", "ap-east-2"].some(has));
  });

  it("include eks for Cluster Autoscaler", () => {
    assert.ok(endpointServices({ ...needs, clusterAutoscaler: true }).includes("eks"));
    assert.ok(!endpointServices(needs).includes("eks"));
  });
});
