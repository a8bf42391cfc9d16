import type { Login } from "../connection";

/** The plugin function that lets a client with no SSH configuration run commands on a machine, until the run ends. */
export const RELAY_LOGIN = "keelson:index:relayLogin";

export interface RelayLoginArgs {
  /** What the stack calls the machine. */
  readonly machine: string;
  readonly login: Login;
  /** Why no command may run there now. Each then fails with this, and with no contact. */
  readonly refusal?: string;
}

/** How to log in to the relay, in the command provider's words. */
export interface RelayConnection {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly hostKey: string;
  readonly privateKey: string;
  readonly agentSocketPath: string;
  readonly dialErrorLimit: number;
}
