import { specialSecretSig, specialSigKey } from "@pulumi/pulumi/runtime/rpc";
import type { KeyPath, Report } from "../core/mistakes";
import { isRecord, own } from "../core/objects";
import { checkOverrides, type Child, type Override, overridesField, reaches } from "../core/overrides";
import { parseEntry } from "../core/parse";
import { enforce } from "./enforce";
import { dependingOn, resolved } from "./resource";
import * as pulumi from "./sdk";

type Properties = Readonly<Record<string, unknown>>;

/** What each component that runs in another plugin declares there, with the arguments that Keelson gives it. */
const REMOTE_CHILDREN: Readonly<Record<string, (name: string) => Child[]>> = {
  "eks:index:Cluster": (name) => [
    { type: "aws:eks/cluster:Cluster", name: `${name}-eksCluster` },
    { type: "pulumi:providers:kubernetes", name: `${name}-eks-k8s` },
  ],
};

/** The SDKs of these types list every property, given or not. */
const LISTS_PROPERTIES = /^(aws:|eks:|kubernetes:helm\.sh\/)/;

/** One cluster's overrides. What is declared under them waits until `confirm` has found that each matches something. */
export class Overrides {
  private readonly children: Child[] = [];
  private release = (_: pulumi.Resource[]): void => undefined;
  private readonly confirmed = new Promise<pulumi.Resource[]>((resolve) => (this.release = resolve));

  constructor(
    private readonly list: readonly Override[],
    private readonly at: KeyPath,
  ) {}

  /** These options, with the overrides added for the resource that takes them and all beneath it. */
  addTo<Options extends pulumi.ResourceOptions>(options?: Options): Options & pulumi.ResourceOptions {
    const transformations = [...(options?.transformations ?? []), this.transformation];
    return (this.list.length > 0 ? { ...options, transformations } : { ...options }) as Options;
  }

  /** Call it once everything is declared. After a mistake, none of that is ever sent to the engine. */
  static confirm(all: readonly Overrides[], report: Report): void {
    for (const { list, children, at } of all) checkOverrides(list, children, at, report);
    if (report.mistakes.length === 0) for (const overrides of all) overrides.release([]);
  }

  private readonly transformation: pulumi.ResourceTransformation = ({ resource, type, name, props, opts }) => {
    const remote = own(REMOTE_CHILDREN, type)?.(name);
    const held = dependingOn(opts, this.confirmed);
    // A component of this process has no properties, and a resource with an `id` is only read.
    if (!remote && (!(resource instanceof pulumi.CustomResource) || opts.id !== undefined))
      return { props, opts: held };
    const properties = LISTS_PROPERTIES.test(type) ? Object.keys(props) : undefined;
    this.children.push({ type, name, properties }, ...(remote ?? []));
    const reachesRemote = remote?.some((child) => this.list.some((override) => reaches(override, child)));
    return {
      props: this.overridden({ type, name }, props),
      opts: reachesRemote ? { ...held, transforms: [...(opts.transforms ?? []), this.transform] } : held,
    };
  };

  /** The engine calls this for another plugin's resources, which no transformation of this process sees. */
  private readonly transform: pulumi.ResourceTransform = ({ custom, type, name, props, opts }) => {
    const changed = custom ? this.overridden({ type, name }, props) : props;
    return changed === props ? undefined : { props: changed, opts };
  };

  private overridden(child: Child, props: Properties): Properties {
    return this.list.filter((one) => reaches(one, child)).reduce((all, { set }) => mergeInto(all, set), props);
  }
}

/**
 * Runs `declare` with the options to give a cluster's component, such as `K0sCluster` or `ExistingCluster`. Declare its
 * `ClusterWorkloads` in there too. Throws if an override matches none of their resources.
 */
export function withOverrides<Result>(
  cluster: string,
  list: readonly Override[],
  declare: (options: pulumi.ComponentResourceOptions) => Result,
): Result {
  const at = [`cluster ${cluster}`, "overrides"];
  const overrides = new Overrides(enforce((report) => parseEntry(overridesField, list, at, report)) ?? [], at);
  const result = declare(overrides.addTo());
  enforce((report) => Overrides.confirm([overrides], report));
  return result;
}

/** A property that is taken out keeps its key, from which the SDK makes the output of that name. */
export function mergeInto(base: Properties, set: Properties): Properties {
  const given = Object.entries(set).filter(([, value]) => value !== undefined);
  return { ...base, ...Object.fromEntries(given.map(([key, value]) => [key, merged(own(base, key), value)])) };
}

function merged(base: unknown, value: unknown): unknown {
  if (value === null) return undefined;
  if (isLate(value)) return resolved<unknown>(value).apply((known) => pulumi.output(merged(base, known)));
  if (!isRecord(value)) return value;
  // A transform gets each secret as the engine sends it.
  if (isRecord(base) && base[specialSigKey] === specialSecretSig) return pulumi.secret(merged(base.value, value));
  if (isLate(base)) return resolved<unknown>(base).apply((known) => pulumi.output(merged(known, value)));
  return mergeInto(isRecord(base) ? base : {}, value);
}

function isLate(value: unknown): boolean {
  return pulumi.Output.isInstance(value) || value instanceof Promise || pulumi.isUnknown(value);
}
