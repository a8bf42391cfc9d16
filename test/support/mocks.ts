import * as pulumi from "@pulumi/pulumi";
import { MockMonitor } from "@pulumi/pulumi/runtime/mocks";
import * as settings from "@pulumi/pulumi/runtime/settings";
import * as state from "@pulumi/pulumi/runtime/state";
import { composeStack } from "../../stack/compose";
import { awsCall, awsOutputs } from "./aws-mocks";
import { stackOf } from "./stacks";

const SIGNATURE = "4dabf18193072939515e22adb298388d";
const STACK_TRACE_LIMIT = Error.stackTraceLimit;

export interface Registered {
  urn: string;
  type: string;
  name: string;
  custom: boolean;
  /** With secrets unwrapped. */
  inputs: any;
  /** The top-level inputs that hold a secret. */
  secretInputs: string[];
  parent: string;
  provider: string;
  dependencies: string[];
  protect: boolean;
  deleteBeforeReplace: boolean;
  ignoreChanges: string[];
  request: any;
}

export interface MockOptions {
  preview?: boolean;
  /** Outputs beyond the inputs. Return nothing to fall back on the defaults for our own resources. */
  outputs?(resource: { type: string; name: string; inputs: any }): object | undefined;
  /** Answers an invoke. Return nothing to fall back on the defaults for our own functions. */
  call?(token: string, args: any): object | undefined;
  config?: Record<string, string>;
}

function unwrap(value: any): any {
  if (Array.isArray(value)) return value.map(unwrap);
  if (typeof value !== "object" || value === null) return value;
  if (value[SIGNATURE] && "value" in value) return unwrap(value.value);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, unwrap(inner)]));
}

function defaultOutputs({ type, name, inputs }: any): object {
  if (type === "keelson:index:DeploymentIdentity") {
    return { deploymentId: "0123456789ab", publicKey: "deploy public key", privateKey: "deploy private key" };
  }
  if (type === "keelson:kubernetes:ClusterIdentity") return { uid: `${name}-uid` };
  if (type === "keelson:existing:Server") {
    const address = inputs.givenAddress ?? "192.0.2.99";
    return { address, addresses: [address], incarnation: `${name}-1` };
  }
  if (type === "keelson:k0s:Identity") {
    const workloadsOnControllers = inputs.controllersRunWorkloads ?? !inputs.hasWorkers;
    return { clusterId: `${name}-cluster-id`, vrrpPassword: "vrrppass", workloadsOnControllers };
  }
  if (type === "keelson:k0s:Credentials") return { kubeconfig: `kubeconfig of ${name}` };
  if (!type.startsWith("keelson:") || !inputs.nics) return { path: `/pool/${name}`, device: `/dev/${name}`, ...inputs };
  const address = inputs.nics[0].address?.split("/")[0] ?? "192.0.2.99";
  const staged = { kind: "kvm", plan: "{}" };
  return { address, addresses: [address], incarnation: `${name}-1`, hostKey: `${name} key`, adopted: false, staged };
}

function defaultCall(token: string, args: any): object {
  if (token === "keelson:index:fetchChart") {
    return {
      path: `.keelson/charts/${args.chart.name ?? "local"}-${args.chart.version ?? "0.1.0"}-0123456789abcdef.tgz`,
    };
  }
  if (token === "keelson:index:declare") return {};
  if (token === "keelson:kubernetes:prepareRelease") return { confirm: false };
  if (token === "keelson:index:pinImage") return { digest: `sha256:${"a".repeat(64)}` };
  if (token === "keelson:k0s:pinRelease") return { digests: { amd64: `sha256:${"b".repeat(64)}` } };
  if (token === "keelson:index:resolveLogin") return { hops: [{ ...args.login, through: undefined }] };
  if (/^(aws|keelson:eks):/.test(token)) return awsCall(token, args);
  throw new Error(`the test does not answer ${token}`);
}

/** The SDK records a stack trace for each of its promises. At full depth, that is most of a run's time. */
async function inOwnRuntime(run: () => Promise<unknown>) {
  Error.stackTraceLimit = 1;
  try {
    return await (state as any).withLocalStorage(run);
  } finally {
    Error.stackTraceLimit = STACK_TRACE_LIMIT;
  }
}

/** Runs a program against Pulumi's mocks, and returns what it registered and, resolved, what it returned. */
export async function mocked(program: () => any, options: MockOptions = {}) {
  const resources: Registered[] = [];
  const monitor = new MockMonitor({
    newResource: ({ type, name, inputs: raw }) => {
      const resource = { type, name, inputs: unwrap(raw) };
      const own = type.startsWith("keelson:") ? defaultOutputs(resource) : awsOutputs(resource);
      return { id: `${name}-id`, state: { ...raw, ...own, ...options.outputs?.(resource) } };
    },
    call: ({ token, inputs }) => options.call?.(token, unwrap(inputs)) ?? defaultCall(token, unwrap(inputs)),
  });
  // The SDK's own mock URNs name only the nearest parent. The engine's name every one but the stack.
  (monitor as any).newUrn = (parent: string, type: string, name: string) => {
    const above = parent.split("::")[2];
    return `urn:pulumi:dev::keelson::${above && above !== "pulumi:pulumi:Stack" ? `${above}$` : ""}${type}::${name}`;
  };
  const register = monitor.registerResource.bind(monitor);
  monitor.registerResource = (request: any, callback: any) =>
    register(request, (error: any, response: any) => {
      const raw = request.getObject()?.toJavaScript() ?? {};
      resources.push({
        urn: response?.getUrn(),
        type: request.getType(),
        name: request.getName(),
        custom: request.getCustom(),
        inputs: unwrap(raw),
        secretInputs: Object.keys(raw).filter((key) => JSON.stringify(raw[key]).includes(SIGNATURE)),
        parent: request.getParent(),
        provider: request.getProvider(),
        dependencies: request.getDependenciesList(),
        protect: request.getProtect(),
        deleteBeforeReplace: request.getDeletebeforereplace(),
        ignoreChanges: request.getIgnorechangesList(),
        request,
      });
      callback(error, response);
    });

  const outputs: any = await inOwnRuntime(async () => {
    await pulumi.runtime.setMocks({} as any, "keelson", "dev", options.preview ?? false);
    (state as any).getStore().settings.monitor = monitor;
    pulumi.runtime.setAllConfig(options.config ?? {});
    let returned: any;
    await pulumi.runtime.runInPulumiStack(async () => void (returned = await program()));
    await (settings as any).waitForRPCs();
    return (pulumi.output(returned) as any).promise();
  });

  const all = (type: string) => resources.filter((resource) => resource.type === type);
  const one = (type: string, name?: string) => {
    const found = all(type).filter((resource) => name === undefined || resource.name === name);
    if (found.length !== 1) throw new Error(`expected one ${type} ${name ?? ""}, found ${found.length}`);
    return found[0]!;
  };
  /** Whether the engine must finish `earlier` before it starts `later`. */
  const waitsFor = (later: Registered, earlier: Registered, seen = new Set<string>()): boolean =>
    [...later.dependencies, later.parent, later.provider.replace(/::[^:]*$/, "")].some((urn) => {
      const next = resources.find((resource) => resource.urn === urn);
      return next !== undefined && !seen.has(urn) && (next === earlier || waitsFor(next, earlier, seen.add(urn)));
    });
  return { resources, outputs, all, one, waitsFor };
}

/** Runs Keelson's own program on a `config:` map. */
export function mockedStack(config: any, options: MockOptions = {}) {
  const others = Object.entries<any>(config).filter(([key]) => !key.startsWith("keelson:"));
  const asText = others.map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
  return mocked(() => composeStack(stackOf(config)), { config: Object.fromEntries(asText), ...options });
}
