import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { memoize } from "../../core/lazy";
import { presetConfig } from "../../policies/presets";
import { mockedStack, type Registered } from "../support/mocks";
import { exampleConfig, EXAMPLES } from "../support/stacks";
import { type Declared, resource, runPack } from "./support";

/** Mocks run no remote component. This is the child that pulumi-eks makes of these arguments. */
function clusterOf({ name, inputs }: Registered) {
  const { endpointPublicAccess, publicAccessCidrs, encryptionConfigKeyArn: keyArn } = inputs;
  const child = {
    name: inputs.name,
    version: inputs.version,
    vpcConfig: { endpointPublicAccess, publicAccessCidrs },
    enabledClusterLogTypes: inputs.enabledClusterLogTypes,
    encryptionConfig: keyArn && { provider: { keyArn }, resources: ["secrets"] },
    tags: { ...inputs.clusterTags, ...inputs.tags },
  };
  return resource("aws:eks/cluster:Cluster", child, { name: `${name}-eksCluster` });
}

/** What the engine would show the pack of a stack. */
async function declaredBy(config: any) {
  const stack: Declared[] = [];
  for (const registered of (await mockedStack(config)).resources) {
    const { urn, type, name, custom, request } = registered;
    const explicit = stack.find((other) => registered.provider.startsWith(`${other.urn}::`));
    const provider = custom ? (explicit ?? resource("pulumi:providers:any", {}, { name: "default" })) : undefined;
    if (type === "eks:index:Cluster") stack.push(clusterOf(registered));
    else stack.push({ urn, type, name, provider, id: `${name}-id`, inputs: request.getObject()?.toJavaScript() ?? {} });
  }
  return stack;
}

const example = memoize((name) => declaredBy(exampleConfig(name)));

async function findings(stack: Promise<Declared[]>, preset: "dev" | "production") {
  const { violations, unknown } = runPack(await stack, presetConfig(preset));
  assert.equal(unknown, undefined);
  return violations;
}

describe("under the dev settings", () => {
  const examples = readdirSync(EXAMPLES).flatMap((file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? []);
  for (const name of [...examples, "../Pulumi.dev"]) {
    it(`${name}.yaml passes with no warning`, async () => assert.deepEqual(await findings(example(name), "dev"), []));
  }
});

describe("under the production settings", () => {
  it("k0s-ha.yaml passes", async () => assert.deepEqual(await findings(example("k0s-ha"), "production"), []));

  it("kvm-k0s.yaml is told to add controllers", async () => {
    const [only, ...more] = await findings(example("kvm-k0s"), "production");
    assert.match(only!.message, /^home: controllers lists 1, fewer than 3/);
    assert.deepEqual(more, []);
  });

  it("eks.yaml is told which tags to add, and passes with them", async () => {
    const fixes = (await findings(example("eks"), "production")).map(({ message }) => message.split("\n")[1]);
    assert.deepEqual(
      [...new Set(fixes)],
      [
        "Fix: Add `tags: { environment: VALUE, owner: VALUE }` to it (in a stack file, to its cluster), or to aws:defaultTags.",
      ],
    );
    const config = exampleConfig("eks");
    config["keelson:clusters"].prod.tags = { environment: "production", owner: "platform" };
    assert.deepEqual(await findings(declaredBy(config), "production"), []);
  });
});
