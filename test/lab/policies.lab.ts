// lab: about 55 s
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { checkout, Host, KubeApi, kubernetesProvider, LabProject, oldPulumiCli, scratch, succeeded } from "./support";

const PACK = `--policy-pack=${join(checkout, "policies")}`;

describe("keelson up, with a stack that breaks a rule", () => {
  let laptop: Host;
  let project: LabProject;
  let connections = 0;
  const hypervisor = createServer((socket) => {
    connections++;
    socket.destroy();
  });

  before(async () => {
    laptop = await Host.create("laptop");
    await laptop.listen(hypervisor, 2222);
    project = await LabProject.create({ on: laptop });
    project.write("disk.qcow2", "not read before the host is reached");
    project.write("k0s", "nor is this");
    project.example("kvm-k0s.yaml", (config) => {
      const machine = { ...config["keelson:machines"].controller, host: "rack", count: 2 };
      config["keelson:hosts"] = { rack: { kind: "kvm", uri: "qemu+ssh://ops@127.0.0.1:2222/system" } };
      config["keelson:images"] = { debian: { file: "disk.qcow2" } };
      config["keelson:machines"] = { node: { ...machine, userData: "user-data.yaml" } };
      config["keelson:clusters"] = { home: { kind: "k0s", binary: "k0s", controllers: ["node"] } };
    });
    project.write("user-data.yaml", "#cloud-config\nssh_pwauth: true\n");
  });
  after(async () => {
    hypervisor.close();
    await laptop.stop();
  });

  it("stops before any host is touched, even when asked to skip the preview", async () => {
    project.write("keelson.lab.policy.yaml", "extends: production\nhost-memory-limit: { limit: 3GiB }\n");
    const { code, output } = await project.keelson("up", "--skip-doctor", "--", "--skip-preview");
    assert.notEqual(code, 0);
    assert.match(output, /node-1: userData\.ssh_pwauth lets SSH take passwords/);
    assert.match(output, /machines on rack to 4GiB, over its limit of 3GiB/);
    assert.match(output, /home: controllers has 2 of 2 on the host rack/);
    assert.match(output, /rack\/debian: image\.source\.sha256 is not set/);
    assert.equal(connections, 0);
    assert.deepEqual((await project.exportState()).deployment.resources ?? [], []);
  });

  it("goes on to the host once the machines are exempt, and warns of the rest", async () => {
    project.write("exempt.yaml", "no-password-login: { exempt: [{ resource: node-*, reason: A classroom. }] }\n");
    const { output } = await project.keelson("up", "--skip-doctor", "--yes", "--policy", "exempt.yaml");
    assert.match(output, /\[advisory\]\s+k0s-controllers-odd/);
    assert.doesNotMatch(output, /\[mandatory\]/);
    assert.ok(connections > 0, output);
  });
});

/** Stands in for any provider: it gives a resource's inputs back, and leaves a file for each that it makes. */
const echoPlugin = `#!/usr/bin/env node
process.stdin.on("end", process.exit).resume();
require("@pulumi/pulumi/provider").main({
  version: "1.0.0",
  async create(urn, inputs) {
    const name = urn.split("::").at(-1);
    require("fs").writeFileSync("made-" + name, "");
    return { id: name + "-1", outs: { ...inputs, late: "0.0.0.0/0" } };
  },
}, process.argv.slice(2));`;

const declare = `
import * as pulumi from "@pulumi/pulumi";
const make = (type, name, inputs) => new pulumi.CustomResource(type, name, { ...inputs, late: undefined });`;

async function rawProject(program: string, cli?: string) {
  const aws = scratch("plugin");
  const script = echoPlugin.replace("@pulumi/pulumi/provider", require.resolve("@pulumi/pulumi/provider"));
  writeFileSync(join(aws, "pulumi-resource-aws"), script, { mode: 0o755 });
  return LabProject.create({ program: declare + program, plugins: { aws }, cli });
}

describe("the pack, under a program that uses no component", () => {
  it("lets an unknown value through the preview, and stops its resource in the update", async () => {
    const project = await rawProject(`
      const office = make("aws:ec2/eip:Eip", "office", {});
      make("aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule", "ssh", { ipProtocol: "-1", cidrIpv4: office.late });`);
    const { code, output } = await project.up(PACK, "--skip-preview=false");
    assert.notEqual(code, 0);
    assert.match(output, /no-ssh-from-anywhere: cidrIpv4 of ssh[^]*ssh: cidrIpv4 admits SSH from 0\.0\.0\.0\/0/);
    assert.deepEqual(
      ["office", "ssh"].map((name) => existsSync(join(project.dir, `made-${name}`))),
      [true, false],
    );
  });

  it("sees secrets, and the links between resources that are yet to be made, with Pulumi 3.125", async () => {
    const program = `
      const subnet = make("aws:ec2/subnet:Subnet", "open", { mapPublicIpOnLaunch: true });
      make("aws:eks/nodeGroup:NodeGroup", "nodes", { subnetIds: [subnet.id] });
      new pulumi.ProviderResource("keelson", "plain", { ssh: { password: "hunter2" } });
      new pulumi.ProviderResource("keelson", "sealed", { ssh: { password: pulumi.secret("hunter2") } });`;
    const project = await rawProject(program, await oldPulumiCli());
    const { code, events } = await project.preview(PACK, `--policy-pack-config=${checkout}/policies/production.json`);
    const found = events.flatMap(({ policyEvent: event }) =>
      event ? [`${event.enforcementLevel} ${event.policyName} ${event.resourceUrn.split("::").at(-1)}`] : [],
    );
    assert.notEqual(code, 0);
    assert.deepEqual(found.sort(), [
      "mandatory aws-required-tags nodes",
      "mandatory aws-required-tags open",
      "mandatory credentials-are-secret plain",
      "mandatory ebs-encrypted nodes",
      "mandatory eks-nodes-private nodes",
    ]);
  });
});

describe("the pack, with Pulumi's Kubernetes provider", () => {
  let api: KubeApi;
  before(async () => void (api = await KubeApi.start()));
  after(() => api.stop());

  it("lets a release and a Secret through, with their secrets still marked after the provider's check", async () => {
    const project = await LabProject.create({ plugins: { kubernetes: await kubernetesProvider() } });
    project.write("kubeconfig", api.kubeconfig);
    project.write("chart/Chart.yaml", "{ apiVersion: v2, name: app, version: 1.0.0 }");
    const password = { secret: "database" };
    const login = { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { password } };
    const home = {
      kind: "existing",
      kubeconfig: "kubeconfig",
      charts: { app: { path: "chart", namespace: "apps", values: { databases: [{ password }], admin: { password } } } },
      manifests: { login: { namespace: "apps", objects: [login] } },
    };
    project.configure({ "keelson:clusters": { home } });
    await project.setSecret("database", "correct horse");
    const { events } = succeeded(await project.up(PACK, `--policy-pack-config=${checkout}/policies/production.json`));
    assert.deepEqual(
      events.filter((event) => event.policyEvent),
      [],
    );
    assert.ok(await api.get("secret", "login", "-n", "apps"));
  });
});
