/** What a k0s member's machine is given beyond k0s itself, as the plugin gets it. */
import type { NodeNeed } from "../kubernetes/node-needs";

/** All but `mirror` is about the entry's own host. A mirror's login and certificates go in an entry for its host. */
export interface RegistrySettings {
  /** The URL of a mirror, or several. They are tried in order, and then the registry itself. @default none */
  readonly mirror?: string | readonly string[];
  /** @default none: pulls are anonymous, unless a pod has a pull secret */
  readonly username?: string;
  /** The password or access token. It is always stored as a secret. @default none */
  readonly password?: string;
  /** Certificates to trust beside the machine's own, as PEM text or a file's path. @default none */
  readonly ca?: string;
  /** For a registry that asks for one, as PEM text or a file's path. @default none */
  readonly clientCertificate?: string;
  /** Its key, likewise. It is always stored as a secret. @default none */
  readonly clientKey?: string;
  /** Take any certificate from it. @default false */
  readonly insecure?: boolean;
  /** It speaks HTTP with no TLS. @default false */
  readonly plainHttp?: boolean;
}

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
