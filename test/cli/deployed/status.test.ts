import assert from "node:assert/strict";
import { formatStatus } from "../../../cli/commands/status";
import { DeployedStack } from "../../../cli/deployed/stack";
import { statusOf } from "../../../cli/deployed/status";
import { sshServer } from "../../support/ssh-server";
import { isolatedDownloads, serve } from "../../support/web";

const node = (name: string, status: string) => ({
  metadata: { name },
  status: { conditions: [{ type: "Ready", status }] },
});
const pod = (name: string, creationTimestamp: string, phase: string) => ({
  metadata: {
    name,
    namespace: "apps",
    creationTimestamp,
    ownerReferences: [{ kind: "StatefulSet", name: "db", controller: true }],
  },
  status: { phase },
});
const urn = (type: string, name: string) => `urn:pulumi:dev::lab::${type}::${name}`;

function machine(name: string, ssh: object) {
  const provider = { urn: urn("pulumi:providers:keelson", name), type: "pulumi:providers:keelson", id: "1" };
  const type = "keelson:existing:Server";
  return [
    { ...provider, inputs: { label: name, ssh } },
    { urn: urn(type, name), type, provider: `${provider.urn}::1`, outputs: { address: "10.0.0.1" } },
  ];
}

describe("keelson status", () => {
  const { own } = isolatedDownloads();

  it("tells which machines take a login and which nodes and pods are ready", async () => {
    const { port, hostKey } = await own(sshServer({ password: "right", method: "password" }));
    const answers = {
      "/version": { gitVersion: "v1.34.3" },
      "/api/v1/nodes": { items: [node("a", "True"), node("b", "Unknown")] },
      "/api/v1/pods": {
        items: [
          pod("old", "2020-01-01T00:00:00Z", "Pending"),
          pod("starting", new Date().toISOString(), "Pending"),
          pod("evicted", "2020-01-01T00:00:00Z", "Failed"),
        ],
      },
    };
    const { url } = await own(
      serve((request, response) => response.end(JSON.stringify(answers[request.url!.split("?")[0]!]))),
    );
    const kubeconfig = JSON.stringify({
      clusters: [{ name: "c", cluster: { server: url } }],
      contexts: [{ name: "c", context: { cluster: "c" } }],
    });
    const outputs = { clusters: { home: { kind: "k0s", endpoint: url, kubeconfig } } };
    const resources = [
      { urn: urn("pulumi:pulumi:Stack", "lab-dev"), type: "pulumi:pulumi:Stack", outputs },
      ...machine("a", { host: "127.0.0.1", port, hostKey, password: "right" }),
      ...machine("b", { host: "127.0.0.1", port, hostKey, password: "wrong" }),
    ];
    const stack = new DeployedStack("dev", ".", { resources, pendingOperations: [] });
    const status = await statusOf(stack).finally(() => stack.hosts.close());

    assert.equal(status.healthy, false);
    const text = formatStatus(status);
    assert.match(text, /^a +- +10\.0\.0\.1 +- +yes\nb .* no$/m);
    assert.match(text, /^home +k0s .* v1\.34\.3 +1 of 2 +-$/m);
    assert.deepEqual(status.clusters.home!.unreadyPods, ["pod apps/old of StatefulSet db has no node yet"]);
    assert.match(text, /^b: the password .* refused.*\nhome: not ready: b$/m);
    assert.throws(() => stack.cluster("hoem"), /no cluster named hoem\. Did you mean home\?/);
  });
});
