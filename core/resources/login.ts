import type { Login } from "../connection";

/** The plugin function that spells a login out for clients that read no SSH configuration. */
export const RESOLVE_LOGIN = "keelson:index:resolveLogin";

export interface ResolveLoginArgs {
  readonly login: Login;
}

/** One machine on the way, in the command provider's words. */
export interface ResolvedHop {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly hostKey: string;
  readonly privateKey?: string;
  readonly password?: string;
  readonly dialErrorLimit: number;
}
