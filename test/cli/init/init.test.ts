import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { exampleStack, listExamples } from "../../../cli/init/examples";
import { stackFromK0sctl } from "../../../cli/init/k0sctl";
import { writeProject } from "../../../cli/init/project";
import { generateKeyPair } from "../../../provider/ssh/keygen";
import { readStack } from "../../../stack/read";
import { sourceFromFile } from "../../../stack/source-file";
import { temporaryFolder } from "../../support/folders";

const K0SCTL = `apiVersion: k0sctl.k0sproject.io/v1beta1
kind: Cluster
metadata: { name: My_Cluster }
spec:
  hosts:
    - role: controller+worker
      hostname: Main
      privateAddress: 10.0.1.1
      ssh: &login { address: 10.0.0.1, user: ops, port: 2222, keyPath: keys/id }
      installFlags: ["--disable-components metrics-server", --data-dir=/srv/k0s]
      hooks: { apply: { before: [date] } }
    - role: worker
      ssh: { address: "fd00::2", keyPath: null, bastion: { address: 10.0.0.9 } }
      installFlags: ['--labels="gpu=yes,zone=a"', '--kubelet-extra-args="--max-pods=200 --node-ip=10.0.1.2"']
      files: []
    - { role: worker, openSSH: { address: alias } }
    - { role: worker, winRM: { address: 10.0.0.4 } }
    - { role: worker, reset: true, ssh: { <<: *login, address: 10.0.0.5 } }
  k0s:
    version: 1.34.3+k0s.0
    dynamicConfig: false
    config:
      spec:
        api: { address: 10.0.0.1, sans: [k8s.example.com] }
        network: { provider: calico }
  novelty: 1
---
apiVersion: v1
kind: Namespace
`;

describe("keelson init", () => {
  const folder = temporaryFolder();
  beforeEach(() => void (process.env.HOME = folder.path));
  /** A folder in which Keelson has been installed. */
  const installed = (name: string) =>
    join(folder.write(`${name}/package.json`, '{ "dependencies": { "keelson": "file:k.tgz" } }'), "..");
  const stackIn = (project: string) => readStack(sourceFromFile(join(project, "Pulumi.dev.yaml")));

  it("writes a valid project from every example, with the user's key in place of the example's", async () => {
    const { publicKey } = generateKeyPair("me");
    folder.write(".ssh/id_ed25519.pub", `${publicKey}\n`);
    for (const [name, summary] of listExamples()) {
      await writeProject(installed(name), "dev", exampleStack(name));
      const stack = stackIn(installed(name));
      assert.ok(summary && stack.project === name && stack.access.sshKeys.every((key) => key === publicKey), name);
    }
    assert.deepEqual(stackIn(installed("kvm-one")).access.sshKeys, [publicKey]);
    assert.deepEqual(readdirSync(join(installed("kvm-one"), "files")), ["first.yaml"]);
  });

  it("lets no stranger's key in when the user has none", () => {
    assert.deepEqual(parse(exampleStack("kvm-one").text).config["keelson:access"].sshKeys, []);
  });

  it("overwrites nothing, and adds to a .gitignore", async () => {
    folder.write("taken/index.js", "mine");
    await assert.rejects(writeProject(installed("taken"), "dev", exampleStack("local")), /already has index\.js/);
    assert.deepEqual(readdirSync(installed("taken")), ["index.js", "package.json"]);

    const ignored = folder.write("free/.gitignore", "mine\nnode_modules/");
    await writeProject(installed("free"), "dev", exampleStack("local"));
    assert.equal(readFileSync(ignored, "utf8"), "mine\nnode_modules/\n.keelson/\n");
  });

  it("refuses an unknown example and a stack's name that is a path", async () => {
    assert.throws(() => exampleStack("kvm-on"), /Did you mean kvm-one\?/);
    await assert.rejects(writeProject(installed("x"), "../up", exampleStack("local")), /cannot be a stack's name/);
  });

  it("converts a k0sctl.yaml", async () => {
    folder.write("keys/id", generateKeyPair("me").privateKey);
    const start = stackFromK0sctl(folder.write("k0sctl.yaml", K0SCTL), installed("new"));
    const { "keelson:machines": machines, "keelson:clusters": clusters } = parse(start.text).config;
    assert.deepEqual(machines, {
      main: { ssh: "ops@10.0.0.1:2222", privateKeyFile: "../keys/id", address: "10.0.1.1" },
      "worker-1": { ssh: "root@[fd00::2]" },
      "worker-2": { ssh: "alias" },
    });
    assert.deepEqual(clusters["my-cluster"], {
      kind: "k0s",
      version: "1.34.3+k0s.0",
      controllers: ["main"],
      workers: ["worker-1", "worker-2"],
      controllersRunWorkloads: true,
      nodes: {
        main: {
          name: "main",
          flags: ["--disable-components=metrics-server"],
          taints: ["node-role.kubernetes.io/control-plane:NoSchedule"],
        },
        "worker-1": { labels: { gpu: "yes", zone: "a" }, kubeletArgs: ["--max-pods=200", "--node-ip=10.0.1.2"] },
      },
      config: { api: { sans: ["k8s.example.com"] }, network: { provider: "calico" } },
    });
    await writeProject(installed("new"), "dev", start);
    assert.equal(Object.keys(stackIn(installed("new")).machines).length, 3);
  });

  it("lists all that it could not carry over", () => {
    const [list] = stackFromK0sctl(folder.write("k0sctl.yaml", K0SCTL), folder.path).notes;
    assert.deepEqual(list!.match(/(?<=^ {2})[^:]+/gm)!.sort(), [
      "a Namespace document",
      "spec.hosts[0].hooks",
      "spec.hosts[0].installFlags",

      "spec.hosts[1].ssh.bastion",
      "spec.hosts[3]",
      "spec.hosts[4]",
      "spec.k0s.config.spec.api.address",
      "spec.novelty",
    ]);
  });

  it("refuses what is no k0sctl.yaml", () => {
    for (const text of ["a: [", "kind: Cluster\n", K0SCTL.replace("controller+worker", "boss")]) {
      assert.throws(
        () => stackFromK0sctl(folder.write("k.yaml", text), folder.path),
        /cannot be converted|role must be/,
      );
    }
  });
});
