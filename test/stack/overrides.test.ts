import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { specialSecretSig, specialSigKey } from "@pulumi/pulumi/runtime/rpc";
import { Deployment, ExistingCluster, withOverrides } from "../../components";
import { createEks } from "../../components/eks";
import { ClusterWorkloads } from "../../components/workloads";
import { readStack } from "../../stack/read";
import { mocked, mockedStack } from "../support/mocks";
import { EXAMPLES } from "../support/stacks";
import { assertRefused, deployed, example, TYPES } from "./eks/support";

const AWS_CLUSTER = "aws:eks/cluster:Cluster";
const VPC = "aws:ec2/vpc:Vpc";
const GROUP = { instanceTypes: ["m7i.large"], min: 1, max: 2 };

const eks = (...overrides: object[]) =>
  example("eks", (cluster) => Object.assign(cluster, { addons: {}, nodeGroups: { a: GROUP, b: GROUP }, overrides }));

describe("`overrides`, on an EKS cluster,", () => {
  it("merge maps, replace lists and take out what is null, in order, by type or by name", async () => {
    const run = await deployed(
      eks(
        { type: TYPES.nodeGroup, set: { forceUpdateVersion: true, instanceTypes: ["m6i.large"], tags: { a: "1" } } },
        {
          type: "aws:eks:NodeGroup",
          name: "prod-ng-b",
          set: { updateConfig: { maxUnavailable: 2, maxUnavailablePercentage: null }, forceUpdateVersion: null },
        },
      ),
    );
    const [a, b] = ["a", "b"].map((group) => run.one(TYPES.nodeGroup, `prod-ng-${group}`).inputs);
    assert.deepEqual([a.forceUpdateVersion, a.updateConfig], [true, { maxUnavailablePercentage: 33 }]);
    assert.deepEqual([b.forceUpdateVersion, b.updateConfig], [undefined, { maxUnavailable: 2 }]);
    assert.deepEqual([b.instanceTypes, b.tags.a, b.tags["keelson:cluster"]], [["m6i.large"], "1", "prod"]);
  });

  it("change nothing else", async () => {
    const declared = ({ resources }: any) =>
      Object.fromEntries(
        resources.map(({ urn, type, inputs, dependencies, protect, ignoreChanges }: any) => [
          urn,
          { inputs: type === VPC || inputs, dependencies: dependencies.toSorted(), protect, ignoreChanges },
        ]),
      );
    const run = await deployed(eks({ type: VPC, set: { instanceTenancy: "dedicated" } }));
    assert.equal(run.one(VPC).inputs.instanceTenancy, "dedicated");
    assert.deepEqual(declared(run), declared(await deployed(eks())));
    assert.deepEqual(run.one(TYPES.cluster).transforms, []);
  });

  it("merge into a value that is known later", async () => {
    const run = await deployed(eks({ type: TYPES.role, name: "prod-vpc-cni", set: { tags: { a: "1" } } }));
    assert.deepEqual(run.one(TYPES.role, "prod-vpc-cni").inputs.tags, { "keelson:cluster": "prod", a: "1" });
  });

  it("reach the cluster that the eks plugin declares, and keep its secrets and theirs", async () => {
    const config = eks({
      type: AWS_CLUSTER,
      set: { zonalShiftConfig: { enabled: true }, tags: { a: "1" }, roleArn: { secret: "role" } },
    });
    const run = await deployed({ ...config, "keelson:secrets": { role: "a secret role" } });
    const [transform] = run.one(TYPES.cluster).transforms;
    const tags = { [specialSigKey]: specialSecretSig, value: { b: "2" } };
    const child = { custom: true, type: AWS_CLUSTER, name: "prod-eksCluster", props: { name: "prod", tags }, opts: {} };
    assert.equal(transform({ ...child, type: "pulumi:providers:kubernetes" }), undefined);
    const { outputs } = await mocked(() => {
      const { props } = transform(child);
      return { props, secret: Promise.all([props.tags, props.roleArn].map(pulumi.isSecret)) };
    });
    assert.deepEqual(outputs, {
      props: { name: "prod", tags: { a: "1", b: "2" }, zonalShiftConfig: { enabled: true }, roleArn: "a secret role" },
      secret: [true, true],
    });
  });

  it("reach a shared VPC from either cluster, and nothing of the other's", async () => {
    const overrides = [VPC, TYPES.nodeGroup].map((type) => ({ type, set: { tags: { a: "1" } } }));
    const run = await deployed(
      example("eks-blue-green", (_, config) => (config["keelson:clusters"].green.overrides = overrides)),
    );
    assert.equal(run.one(VPC).inputs.tags.a, "1");
    const tagged = run.all(TYPES.nodeGroup).map(({ inputs }: any) => [inputs.clusterName, inputs.tags.a]);
    assert.deepEqual(tagged.sort(), [
      ["blue", undefined],
      ["green", "1"],
    ]);
  });

  it("that match nothing are all reported, and then no resource of the cluster reaches the engine", async () => {
    const config = eks(
      { type: "aws:eks/nodegroup:Nodegroup", set: { diskSize: 1 } },
      { type: TYPES.nodeGroup, name: "a", set: { diskSize: 1 } },
      { type: TYPES.nodeGroup, set: { updateConfg: {} } },
      { type: "keelson:eks:NodeGroup", set: { min: 1 } },
    );
    const sent: string[] = [];
    await assert.rejects(deployed(config, {}, { outputs: ({ type }) => void sent.push(type) }), ({ message }) => {
      assert.match(
        message,
        /prod\.overrides\[0\]\.type = .*\n.*matches nothing.*\n.*Did you mean aws:eks\/nodeGroup:NodeGroup\?/,
      );
      assert.match(message, /overrides\[1\]\.name = "a"\n.*matches nothing.*\n.*Use one of: prod-ng-a, prod-ng-b\./);
      assert.match(message, /overrides\[2\]\.set\.updateConfg\n.*not a property.*\n.*Did you mean updateConfig\?/);
      assert.match(message, /overrides\[3\]\.type = .*\n.*matches nothing/);
      return true;
    });
    assert.deepEqual(
      sent.filter((type) => /eks|aws/.test(type)),
      [],
    );
  });

  it("take Outputs in a program", async () => {
    const create = (overrides: object[]) => {
      const { kind: _, ...settings } = eks()["keelson:clusters"].prod;
      return createEks("prod", { ...settings, overrides, deployment: new Deployment("keelson") }).then(() => undefined);
    };
    const run = await mocked(() => create([{ type: VPC, set: { tags: pulumi.secret({ a: "1" }) } }]));
    assert.deepEqual([run.one(VPC).inputs.tags, run.one(VPC).secretInputs], [{ Name: "prod", a: "1" }, ["tags"]]);
    await assert.rejects(
      mocked(() => create([{ type: "aws:s3/bucket:Bucket", set: { acl: "private" } }])),
      /cluster prod: overrides\[0\]\.type = .*\n.*matches nothing/,
    );
  });

  it("keep a null that Pulumi handed over as empty text", () => {
    const config = eks({ type: VPC, set: { tags: { gone: "", empty: "" } } });
    const typedAs = (path: readonly unknown[]) => (path.at(-1) === "gone" ? "null" : "");
    const { clusters } = readStack({ project: "keelson", stack: "dev", root: EXAMPLES, config, typedAs });
    assert.deepEqual(clusters.prod!.overrides![0]!.set, { tags: { gone: null, empty: "" } });
  });

  it("must name a type and set something", () => {
    assertRefused(eks({ type: "NodeGroup", set: { a: 1 } }), /overrides\[0\]\.type: not a resource's type/);
    assertRefused(eks({ type: VPC, set: {} }), /overrides\[0\]\.set: sets nothing/);
  });
});

describe("`overrides`, on other kinds of cluster,", () => {
  const overrides = [{ type: TYPES.release, set: { maxHistory: 3, values: { replicas: 2 } } }];
  const addons = { "metrics-server": {} };
  const assertOverridden = (run: any) => {
    const { maxHistory, values } = run.one(TYPES.release).inputs;
    assert.deepEqual([maxHistory, values.replicas], [3, 2]);
  };
  const k0s = (list: object[]) =>
    example("kvm-k0s", (cluster) => Object.assign(cluster, { addons: { traefik: {} }, charts: {}, overrides: list }));

  it("reach the releases of k0s and its own resources, but not its machines", async () => {
    const run = await mockedStack(k0s([...overrides, { type: "keelson:k0s:Node", set: { readyTimeoutSeconds: 7 } }]));
    assertOverridden(run);
    assert.deepEqual(
      [...new Set(run.all("keelson:k0s:Node").map(({ inputs }: any) => inputs.readyTimeoutSeconds))],
      [7],
    );
    await assert.rejects(mockedStack(k0s([{ type: "keelson:kvm:Domain", set: { cpus: 1 } }])), /matches nothing/);
  });

  it("reach an existing cluster's releases and objects", async () => {
    const objects = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a", namespace: "default" } }];
    const list = [...overrides, { type: "kubernetes:core/v1:ConfigMap", set: { immutable: true } }];
    const cluster = {
      kind: "existing",
      kubeconfig: "files/kubeconfig.yaml",
      context: "minikube",
      addons,
      manifests: { a: { objects } },
      overrides: list,
    };
    const run = await mockedStack({ "keelson:clusters": { other: cluster } });
    assertOverridden(run);
    assert.equal(run.one("kubernetes:core/v1:ConfigMap").inputs.immutable, true);
  });

  it("work in a program, through withOverrides", async () => {
    const program = (list: any) => () => {
      const deployment = new Deployment("keelson");
      const kubeconfig = readFileSync(join(EXAMPLES, "files/kubeconfig.yaml"), "utf8");
      withOverrides("other", list, (options) => {
        const { access } = new ExistingCluster("other", { deployment, kubeconfig }, options);
        new ClusterWorkloads("other", { cluster: access, deployment, addons });
      });
    };
    assertOverridden(await mocked(program(overrides)));
    await assert.rejects(mocked(program([{ ...overrides[0], name: "x" }])), /cluster other: overrides\[0\]\.name/);
  });
});
