import { type HostConnection, type Login, sshTargetOf } from "../../core/connection";
import { type Declaration, NOTHING_DECLARED } from "../../core/erasing";
import { messageOf, UserError } from "../../core/errors";
import type { StackName } from "../../core/names";
import type { Recovery } from "../../core/recovery";
import type { Shell, ShellPool } from "../ssh/shell";

export type Severity = "progress" | "info" | "warning";

/** What the calls of one run on one provider learn from each other. */
export interface RunMemory {
  /** Missing until the program has declared this provider's host. */
  declaration?: Declaration;
  /** The id that the state has for the host's server. */
  server?: string;
  /** Set while the run rebuilds a lost state. */
  readonly recovery?: Recovery;
}

/** What one call on one resource works with. */
export interface Context extends StackName {
  /** The provider's configuration as it is now, even during a delete. */
  readonly config: HostConnection;
  readonly memory: RunMemory;
  /** Aborted when the run is cancelled. */
  readonly signal: AbortSignal;
  /** The provider's own host. It connects on first use. */
  readonly host: Shell;
  /** Any other machine. Connections are pooled. `label` starts its error messages. */
  connect(login: Login, label: string): Shell;
  /** The same call on another host. Its gate knows what this one's does. */
  on(config: HostConnection): Context;
  /** Shows `name` as progress while the work runs, and names host and step in its failure. */
  step<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
  /** A status line in Pulumi's display, replaced by the next. */
  progress(message: string): void;
  /** A note that stays in the run's output. */
  info(message: string): void;
  warn(message: string): void;
}

/** A failure whose message already names its host and step. */
class StepError extends UserError {}

export interface ContextSources extends StackName {
  readonly config: HostConnection;
  readonly signal: AbortSignal;
  readonly shells: ShellPool;
  /** Left out where there is no program to wait for. */
  readonly memory?: RunMemory;
  log(severity: Severity, message: string): void;
}

export function createContext(sources: ContextSources): Context {
  const { project, stack, config, signal, shells, log, memory = { declaration: NOTHING_DECLARED } } = sources;
  const hostShell = (host: HostConnection): Shell => shells.get(sshTargetOf(host), host.name ?? "this computer");
  return {
    project,
    stack,
    config,
    memory,
    signal,
    host: hostShell(config),
    connect({ through, ...target }, label) {
      // Stored inputs may hold our own host's old credentials.
      const jump = through && (through.name === config.name ? config : through);
      return shells.get(target, label, jump && sshTargetOf(jump) && hostShell(jump));
    },
    on: (other) => createContext({ ...sources, config: other, memory: { declaration: memory.declaration } }),
    async step(name, work) {
      log("progress", name);
      try {
        signal.throwIfAborted();
        return await work();
      } catch (error) {
        if (error instanceof StepError) throw error;
        const cause = signal.aborted ? "cancelled" : messageOf(error);
        throw new StepError(`${config.name ? `${config.name}: ` : ""}${name}: ${cause}`, { cause: error });
      }
    },
    progress: (message) => log("progress", message),
    info: (message) => log("info", message),
    warn: (message) => log("warning", message),
  };
}
