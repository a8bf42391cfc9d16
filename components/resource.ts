import type { HostConnection } from "../core/connection";
import { messageOf, UserError } from "../core/errors";
import { leavesOf, mapLeaves } from "../core/objects";
import { withTraceLimit } from "../core/stack-traces";
import * as pulumi from "./sdk";

/** Never an `Output`: it decides which resources exist, or it is judged before any of them is touched. */
export type Plain<Value> = Value;

/** A value in which any part may be an `Output`. */
export type DeepInput<Value> = pulumi.Input<Value> | (Value extends object ? InputsOf<Value> : never);
export type InputsOf<Values> = { readonly [Key in keyof Values]: DeepInput<Values[Key]> };
export type OutputsOf<Values> = { readonly [Key in keyof Values]: pulumi.Output<Values[Key]> };

/** An explicit provider of our plugin: the connection to one host, or with none, this computer. */
export class KeelsonProvider extends pulumi.ProviderResource {
  constructor(name: string, host: InputsOf<HostConnection>, options?: pulumi.ResourceOptions) {
    // The engine would take an input called `name` for the name of the plugin to start.
    const { name: label, ssh, ...connection } = host;
    super("keelson", name, { ...connection, label, ssh: ssh && pulumi.output(ssh).apply(sealCredentials) }, options);
  }
}

function sealCredentials(ssh: HostConnection["ssh"]): pulumi.Input<HostConnection["ssh"]> {
  return ssh?.password === undefined && ssh?.privateKey === undefined ? ssh : pulumi.secret(ssh);
}

export interface Declaration<Inputs, Outputs> {
  readonly type: string;
  readonly name: string;
  readonly inputs: InputsOf<Inputs>;
  /** The outputs that the caller reads. */
  readonly outputs: readonly (keyof Outputs & string)[];
}

/** Declares a resource of our plugin. A replacement deletes first, or its create would resume the old object. */
export function declareResource<Inputs, Outputs>(
  { type, name, inputs, outputs }: Declaration<Inputs, Outputs>,
  options: pulumi.CustomResourceOptions & { readonly provider: pulumi.ProviderResource },
): pulumi.CustomResource & OutputsOf<Outputs> {
  // The SDK makes an `Output` of every key, which adds up in a large stack.
  const given = Object.entries(inputs).filter(([, value]) => value !== undefined);
  const properties = Object.fromEntries([...given, ...outputs.map((key) => [key, undefined])]) as pulumi.Inputs;
  // The SDK keeps three stack traces for each key, to report leaked promises. An error still names its own line.
  const resource = withTraceLimit(
    1,
    () => new PluginResource(type, name, properties, { deleteBeforeReplace: true, ...options }),
  );
  return resource as PluginResource & OutputsOf<Outputs>;
}

class PluginResource extends pulumi.CustomResource {}

/** Resolves every `Output` inside a value. */
export function resolved<Value>(value: DeepInput<Value>): pulumi.Output<Value> {
  return pulumi.output(value as unknown) as pulumi.Output<Value>;
}

/** Whether a value holds no `Output` and no promise. */
export function isPlain<Value>(value: DeepInput<Value>): value is Value {
  return !leavesOf(value).some(isPending);
}

function isPending(value: unknown): boolean {
  return pulumi.Output.isInstance(value) || value instanceof Promise;
}

/** A value with nothing in the place of each `Output` or promise. */
export function plainPartOf<Value>(value: DeepInput<Value>): Value {
  return mapLeaves<unknown>(value, (leaf) => (isPending(leaf) ? undefined : leaf)) as Value;
}

/**
 * These options, with more to wait for. The SDK reads `dependsOn` to any depth. Its own `mergeOptions` would put each
 * promise in an `Output`, which searches all that a resource refers to, and so the whole deployment for every machine.
 */
export function dependingOn<Options extends pulumi.ResourceOptions>(
  options: Options,
  ...more: pulumi.ResourceOptions["dependsOn"][]
): Options & pulumi.ResourceOptions {
  const all = [options.dependsOn, ...more].flatMap((each): unknown => each ?? []);
  return { ...options, dependsOn: all as pulumi.Input<pulumi.Resource>[] };
}

/** Calculates from a value: at once if it is plain, and else once its `Output`s are known. */
export function whenKnown<Value, Result>(value: DeepInput<Value>, use: (known: Value) => Result): pulumi.Input<Result> {
  return isPlain<Value>(value) ? use(value) : (resolved<Value>(value).apply(use) as pulumi.Output<Result>);
}

/** The options of a component that had another name before. */
export function withFormerName(
  options: pulumi.ComponentResourceOptions | undefined,
  renamedFrom: string | undefined,
): pulumi.ComponentResourceOptions {
  return pulumi.mergeOptions(options, { aliases: renamedFrom ? [{ name: renamedFrom }] : [] });
}

/** Calls a function of our plugin. */
export async function invokePlugin<Args extends object, Result>(
  token: string,
  args: Args,
  provider: pulumi.ProviderResource,
): Promise<Result> {
  try {
    return (await pulumi.invoke(token, args, { provider, async: true })) as Result;
  } catch (error) {
    throw new UserError(messageOf(error).replace(/^.*?invocation of \S+ returned an error: /s, ""));
  }
}
