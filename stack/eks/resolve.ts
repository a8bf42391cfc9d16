import type { AwsLogin } from "../../core/eks/kubeconfig";
import * as eks from "../../core/eks/spec";
import { isRecord, mapValues } from "../../core/objects";
import type { Stack } from "../model";
import type { EksClusterSpec } from "./schema";

export type NamedEks = eks.NamedEks<EksClusterSpec>;

export function namedEks({ otherConfig }: Stack, key: string, spec: EksClusterSpec): NamedEks {
  const defaults = otherConfig["aws:defaultTags"];
  return eks.namedEks(key, spec, isRecord(defaults) && isRecord(defaults.tags) ? mapValues(defaults.tags, String) : {});
}

export function eksClusters(stack: Stack): NamedEks[] {
  return Object.entries(stack.clusters).flatMap(([key, spec]) =>
    spec.kind === "eks" ? [namedEks(stack, key, spec)] : [],
  );
}

/** How the stack itself logs in to AWS. Only a stack that never calls an API server may have a chain of roles. */
export function loginOf({ otherConfig }: Stack): AwsLogin {
  const role: unknown = [otherConfig["aws:assumeRoles"]].flat().at(-1);
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  return { profile: text(otherConfig["aws:profile"]), roleArn: isRecord(role) ? text(role.roleArn) : undefined };
}
