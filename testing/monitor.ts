import type { ResourceTransform } from "@pulumi/pulumi";
import type { RegisterResourceRequest, RegisterResourceResponse } from "@pulumi/pulumi/proto/resource_pb";
import { MockMonitor } from "@pulumi/pulumi/runtime/mocks";
import { specialSigKey } from "@pulumi/pulumi/runtime/rpc";
import { isRecord, mapValues, own } from "../core/objects";
import { anyAwsOutputs, AWS_ANSWERS, AWS_OUTPUTS } from "./aws";
import { PLUGIN_ANSWERS, PLUGIN_OUTPUTS } from "./plugin";
import type { Transforms } from "./transforms";
import type { MockedResource, Values } from "./types";

const OUTPUTS = { ...PLUGIN_OUTPUTS, ...AWS_OUTPUTS };
const ANSWERS = { ...PLUGIN_ANSWERS, ...AWS_ANSWERS };

/** A resource as the program declared it. */
export interface Registered extends MockedResource {
  readonly urn: string;
  readonly custom: boolean;
  /** The top-level inputs that hold a secret. */
  readonly secretInputs: readonly string[];
  readonly parent: string;
  readonly provider: string;
  readonly dependencies: readonly string[];
  readonly protect: boolean;
  readonly deleteBeforeReplace: boolean;
  readonly ignoreChanges: readonly string[];
  /** Its option `transforms`. An engine would run these, and the mocks do not. */
  readonly transforms: readonly ResourceTransform[];
  /** All that the engine would have been sent. */
  readonly request: RegisterResourceRequest;
}

export interface Overrides {
  /** A resource's outputs, over its inputs and what the mocks give it. */
  outputs?(resource: MockedResource): object | undefined;
  /** Answers a call of a provider's function. Return nothing to leave it to the mocks. */
  call?(token: string, args: Values): object | undefined;
}

/** Stands in for the engine, and adds what the program declares to `resources`. */
export function recordingMonitor(resources: Registered[], overrides: Overrides, transforms: Transforms): MockMonitor {
  const monitor = new MockMonitor({
    newResource({ type, name, inputs }) {
      const resource = { type, name, inputs: withoutSecrets(inputs) as Values };
      const usual = own(OUTPUTS, type) ?? (type.startsWith("aws:") ? anyAwsOutputs : undefined);
      return { id: `${name}-id`, state: { ...inputs, ...usual?.(resource), ...overrides.outputs?.(resource) } };
    },
    call({ token, inputs }) {
      const args = withoutSecrets(inputs) as Values;
      const answer = overrides.call?.(token, args) ?? own(ANSWERS, token.replace(/.*:/, ""))?.(args);
      if (!answer) throw new Error(`The mocks do not answer ${token}. Answer it with the option \`call\`.`);
      return answer;
    },
  });
  const register = monitor.registerResource.bind(monitor);
  monitor.registerResource = (request: RegisterResourceRequest, reply): Promise<void> =>
    register(request, (error: unknown, response?: RegisterResourceResponse) => {
      resources.push(registered(request, response?.getUrn() ?? "", transforms));
      reply(error, response);
    });
  Reflect.set(monitor, "newUrn", urnOf);
  return monitor;
}

/** The SDK's own mock URNs name only the nearest parent. The engine's name every one but the stack. */
function urnOf(parent: string, type: string, name: string): string {
  const above = parent.split("::")[2];
  return `urn:pulumi:dev::keelson::${above && above !== "pulumi:pulumi:Stack" ? `${above}$` : ""}${type}::${name}`;
}

function registered(request: RegisterResourceRequest, urn: string, transforms: Transforms): Registered {
  const raw = request.getObject()?.toJavaScript() ?? {};
  return {
    urn,
    type: request.getType(),
    name: request.getName(),
    custom: request.getCustom(),
    inputs: withoutSecrets(raw) as Values,
    secretInputs: Object.keys(raw).filter((key) => JSON.stringify(raw[key]).includes(specialSigKey)),
    parent: request.getParent(),
    provider: request.getProvider(),
    dependencies: request.getDependenciesList(),
    protect: request.getProtect() === true,
    deleteBeforeReplace: request.getDeletebeforereplace(),
    ignoreChanges: request.getIgnorechangesList(),
    transforms: transforms.of(request.getTransformsList()),
    request,
  };
}

function withoutSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSecrets);
  if (!isRecord(value)) return value;
  return specialSigKey in value && "value" in value ? withoutSecrets(value.value) : mapValues(value, withoutSecrets);
}
