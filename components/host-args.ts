import type * as pulumi from "@pulumi/pulumi";
import type { SshOptions } from "../core/connection";
import type { Deployment } from "./deployment";
import type { InputsOf, Plain } from "./resource";

/** The arguments of a hypervisor of any kind. */
export interface HostArgs {
  /** It cannot change. */
  readonly deployment: Plain<Deployment>;
  /** How to log in. New credentials replace nothing. @default what `~/.ssh/config` and the agent say; on ESXi, as root */
  readonly ssh?: InputsOf<SshOptions>;
  /** The name that this host had before, so that its resources stay. @default none */
  readonly renamedFrom?: Plain<string>;
  /** The id that the server must have. Set it to accept a reinstalled one. @default the one in the state */
  readonly serverId?: pulumi.Input<string>;
  /** The host is gone for good. Declare nothing on it, and what it held is forgotten with no contact. @default false */
  readonly lost?: Plain<boolean>;
  /** Drains and shuts down its machines, and then leaves the host alone. Without it, they come back. @default false */
  readonly maintenance?: Plain<boolean>;
}
