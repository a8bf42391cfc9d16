/** What a k0s member's machine is given beyond k0s itself, as the plugin gets it. */
import type { RegistrySettings } from "../k0s/registries";
import type { NodeNeed } from "../kubernetes/node-needs";

/** How to reach one registry. Certificates and keys are PEM text. */
export interface K0sRegistry extends Omit<RegistrySettings, "mirror"> {
  readonly mirrors: readonly string[];
}

/** By the host that images' names start with, or `*` for all. */
export type K0sRegistries = Readonly<Record<string, K0sRegistry>>;

export interface K0sProxy {
  readonly http?: string;
  readonly https?: string;
  /** The user's own entries. The cluster's are added on each member. */
  readonly noProxy: readonly string[];
}

/** A file on a member: a text, or a file of this computer with its `sha256:hex` digest. */
export type K0sFile = { readonly path: string; readonly mode: string } & (
  { readonly content: string } | { readonly source: string; readonly digest: string }
);

/** Each is left out where the cluster does not use it. */
export interface K0sNodeSettings {
  readonly registries?: K0sRegistries;
  readonly proxy?: K0sProxy;
  /** Beside `proxy`: the addresses of all members. */
  readonly memberAddresses?: readonly string[];
  readonly files?: readonly K0sFile[];
  /** What the cluster's add-ons need, so that a new node has it before its first pod. */
  readonly needs?: readonly NodeNeed[];
}
