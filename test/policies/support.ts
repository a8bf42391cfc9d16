import { unknownCheckingProxy } from "@pulumi/policy";
import * as wire from "@pulumi/policy/deserialize";
import assert from "node:assert/strict";
import { createPolicies } from "../../policies/pack";

export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** A secret as the engine sends it. */
export const secret = (value: unknown) => ({
  "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
  value,
});

export interface Declared {
  type: string;
  name: string;
  urn: string;
  /** As on the wire. */
  inputs: any;
  provider?: Declared;
  id?: string;
  /** Input to the names of the resources that it came from. */
  sources?: Record<string, string[]>;
}

export function resource(type: string, inputs: any = {}, more: Partial<Declared> = {}): Declared {
  const name = more.name ?? "it";
  return { type, name, urn: `urn:pulumi:dev::keelson::${type}::${name}`, inputs, ...more };
}

/** The SDK's own way from the wire to a policy's `props`. */
function propsOf(inputs: any, withSecrets = false) {
  const struct = { toJavaScript: () => JSON.parse(JSON.stringify(inputs)) };
  return unknownCheckingProxy((wire as any).deserializeProperties(struct, withSecrets));
}

/** Calls the pack in the engine's order, with the policies that `config` names, and gives what they report. */
export function runPack(stack: Declared[], config: Record<string, any>) {
  const found: { policy: string; level: string; message: string; urn?: string }[] = [];
  const policies = createPolicies().flatMap((policy: any) => {
    const helper = ["secret-marks", "unknown-values"].includes(policy.name) ? {} : undefined;
    const given = config[policy.name] ?? helper;
    const { enforcementLevel: level = policy.enforcementLevel, ...settings } = given ?? {};
    const report = (message: string, urn?: string) => found.push({ policy: policy.name, level, message, urn });
    return given && level !== "disabled" ? [{ ...policy, level, report, getConfig: () => settings }] : [];
  });

  for (const { inputs, provider, ...names } of stack) {
    const args = { ...names, provider: provider && { ...provider, props: propsOf(provider.inputs) } };
    for (const { remediateResource, level } of policies) {
      if (level === "remediate") assert.equal(remediateResource({ ...args, props: propsOf(inputs, true) }), undefined);
    }
    const props = propsOf(inputs);
    for (const { validateResource, getConfig, report } of policies) {
      validateResource?.({ ...args, props, getConfig }, report);
    }
  }

  const named = (name: string) => stack.filter((other) => [other.name, other.urn].includes(name));
  const resources = stack.map(({ urn, id, sources = {} }) => ({
    urn,
    props: propsOf({ id: id ?? UNKNOWN }),
    propertyDependencies: Object.fromEntries(Object.entries(sources).map(([key, from]) => [key, from.flatMap(named)])),
  }));
  for (const { validateStack, getConfig, report } of policies) validateStack?.({ resources, getConfig }, report);

  return {
    violations: found.filter(({ policy }) => policy !== "unknown-values"),
    unknown: found.find(({ policy }) => policy === "unknown-values")?.message,
  };
}

interface Case {
  stack: Declared | Declared[];
  settings?: object;
  /** One pattern for each violation. */
  says?: RegExp | RegExp[];
}
type Cases = Record<string, Case | Declared | Declared[]>;

/** Tests a rule. A case without `says` must pass. */
export function describeRule(rule: string, groups: { compliant: Cases; broken: Record<string, Case>; omitted: Cases }) {
  const spelledOut = (given: any) => {
    const { stack, settings = {}, says = [] } = given.stack ? given : { stack: given };
    return { stack: [stack].flat() as Declared[], config: { [rule]: settings }, says: [says].flat() as RegExp[] };
  };

  describe(rule, () => {
    for (const [title, given] of Object.values(groups).flatMap((cases) => Object.entries(cases))) {
      const { stack, config, says } = spelledOut(given);
      it(`${says.length > 0 ? "refuses" : "accepts"} ${title}`, () => {
        const messages = runPack(stack, config).violations.map(({ message }) => message);
        assert.equal(messages.length, says.length, messages.join("\n"));
        says.forEach((pattern, index) => assert.match(messages[index]!, pattern));
        for (const message of messages) assert.match(message, /^\S+: \S+ .+\.\nFix: .+\.$/);
      });
    }

    it("never passes a broken case in silence because part of it is unknown", () => {
      for (const [title, given] of Object.entries(groups.broken)) {
        const { stack, config } = spelledOut(given);
        stack.forEach((declared, index) => {
          for (const inputs of withOneUnknown(declared.inputs)) {
            const { violations, unknown } = runPack(stack.with(index, { ...declared, inputs }), config);
            assert.ok(violations.length > 0 || unknown, `${title}: ${JSON.stringify(inputs)}`);
          }
        });
      }
    });
  });
}

/** Every copy of a structure in which one part is unknown. */
function withOneUnknown(value: any): any[] {
  if (typeof value !== "object" || value === null || "4dabf18193072939515e22adb298388d" in value) return [];
  return Object.keys(value).flatMap((key) =>
    [UNKNOWN, ...withOneUnknown(value[key])].map((part) => Object.assign(structuredClone(value), { [key]: part })),
  );
}
