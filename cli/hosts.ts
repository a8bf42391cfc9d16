import { setMaxListeners } from "node:events";
import { type HostConnection, type SshTarget, sshTargetOf } from "../core/connection";
import { UserError } from "../core/errors";
import { maintenanceRefusal } from "../core/maintenance";
import type { StackName } from "../core/names";
import { type Context, createContext } from "../provider/plugin/context";
import { Shells } from "../provider/ssh/pool";
import { locate } from "../stack/files";

/** Reaches hosts with the plugin's own code, outside any Pulumi run. */
export class Hosts {
  readonly shells: Shells;
  private readonly closing = new AbortController();

  constructor(private readonly owner: StackName & { readonly root: string }) {
    setMaxListeners(0, this.signal);
    this.shells = new Shells(this.signal);
  }

  get signal(): AbortSignal {
    return this.closing.signal;
  }

  /** With no connection: this computer. A host in maintenance is refused, so that no command contacts it. */
  context(connection: HostConnection = {}): Context {
    if (connection.maintenance) throw new UserError(maintenanceRefusal(connection.name, "it is not contacted"));
    const { project, stack } = this.owner;
    const target = sshTargetOf(connection);
    const config = { ...connection, ssh: target && this.withAbsolutePaths(target) };
    return createContext({ project, stack, config, signal: this.signal, shells: this.shells, log: () => undefined });
  }

  /** The plugin runs in the project's root, and a command anywhere. */
  withAbsolutePaths<Target extends SshTarget>(target: Target): Target {
    const path = (file: string | undefined): string | undefined => file && locate(this.owner.root, file);
    return { ...target, privateKeyFile: path(target.privateKeyFile), knownHostsFile: path(target.knownHostsFile) };
  }

  /** Ends every connection, and whatever still waits on one. */
  close(): void {
    this.closing.abort();
    this.shells.disconnect();
  }
}
