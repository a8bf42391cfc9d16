import { type PolicyResource, type ResourceValidationArgs, Secret } from "@pulumi/policy";
import { isRecord, mapValues } from "../core/objects";
import { childPath, Field } from "./field";
import type { Resource } from "./rule";

/** The SDK's proxies, which throw at unknown values and hide secrets' marks, give what they wrap under this key. */
const PROXY_TARGET = "__getSpecialProxyTarget";

function unwrap(props: Record<string, unknown>): Record<string, unknown> {
  const target = props[PROXY_TARGET];
  return isRecord(target) ? unwrap(target) : props;
}

/** Where the secrets are in the inputs that a remediation is given. No other call shows them. */
export function secretPathsOf(props: Record<string, unknown>): Set<string> {
  const search = (value: unknown, path: string): string[] => {
    if (value instanceof Secret) return [path];
    if (Array.isArray(value)) return value.flatMap((item, index) => search(item, childPath(path, index)));
    return isRecord(value) ? Object.entries(value).flatMap(([key, item]) => search(item, childPath(path, key))) : [];
  };
  return new Set(search(unwrap(props), ""));
}

export function resourceOf(args: ResourceValidationArgs, secretPaths: ReadonlySet<string> | undefined): Resource {
  const { urn, type, name, provider } = args;
  return {
    urn,
    type,
    name,
    inputs: new Field(unwrap(args.props), "", secretPaths),
    secretsAreMarked: secretPaths !== undefined,
    provider: provider && {
      urn: provider.urn,
      name: provider.name,
      inputs: new Field(unwrap(provider.props), "provider"),
    },
  };
}

/** Adds what the engine tells only at the end of a run. Its outputs are left out: a preview may have none. */
export function completed(resource: Resource, { props, propertyDependencies }: PolicyResource): Resource {
  const id = new Field(unwrap(props)).get("id");
  const sources = mapValues(propertyDependencies, (resources) => resources.map(({ urn }) => urn));
  return { ...resource, id: id.isKnown ? id.text() : undefined, sources };
}
