import { setMaxListeners } from "node:events";
import type { HostConnection } from "../../core/connection";
import { type Declaration, NOTHING_DECLARED } from "../../core/erasing";
import { type Context, createContext } from "../../provider/plugin/context";
import * as lifecycle from "../../provider/plugin/lifecycle";
import type { Properties } from "../../provider/plugin/wire";
import { resourceType } from "../../provider/registry";
import { Shells } from "../../provider/ssh/pool";
import type { ShellPool } from "../../provider/ssh/shell";

/** Resources in the order of their dependencies. `of` gives the state of an earlier one. */
export type Program = Record<string, [type: string, inputs: (of: (name: string) => any) => object]>;

/** Calls the plugin's resource types as the engine would, one at a time and in this process, which is far cheaper. */
export abstract class Driven {
  readonly state = new Map<string, { type: string; properties: Properties }>();
  readonly log: string[] = [];
  /** While set, the plugin counts as dead: no answer of its reaches the state. */
  killed = false;
  cancel = () => {};
  /** What the program tells the erasing gate. Nothing stands for a run without the program. */
  declaration: Declaration | undefined = NOTHING_DECLARED;

  /** `module` is the middle of the type tokens, such as `kvm`. */
  constructor(
    private readonly module: string,
    readonly name = "dev",
  ) {}

  protected abstract config(): HostConnection;
  /** The shells of one life of the plugin. */
  protected abstract shells(pool: Shells, signal: AbortSignal): ShellPool;

  /** For resources that have a provider of their own. */
  protected contextFor(_inputs: any, shared: Context) {
    return shared;
  }

  of = (name: string): any => this.state.get(name)?.properties.values;

  /** Gives the names of the resources that changed. */
  up(program: Program) {
    return this.run(async (shared) => {
      const changed = [];
      for (const [name, [token, inputsOf]] of Object.entries(program)) {
        const values = JSON.parse(JSON.stringify(inputsOf(this.of)));
        const news = { values, secret: new Set<string>(), unknown: new Set<string>() };
        const olds = this.state.get(name)?.properties;
        const context = this.contextFor(values, shared);
        if (olds && lifecycle.diff(this.typeOf(token), olds, news, context).changed.length === 0) continue;
        changed.push(name);
        try {
          this.record(name, token, await lifecycle.apply(this.typeOf(token), news, olds, context));
        } catch (error) {
          if (error instanceof lifecycle.PartialFailure) this.record(name, token, error.state);
          throw error;
        } finally {
          this.sortAs(program);
        }
      }
      // The engine deletes a pool after what lies in it, whatever a failed run has done to their order.
      const depth = (name: string) => ["NamedPool", "Pool"].indexOf(this.state.get(name)!.type);
      const dropped = [...this.state.keys()].reverse().filter((each) => !(each in program));
      for (const name of dropped.sort((a, b) => depth(a) - depth(b))) {
        const { type, properties } = this.state.get(name)!;
        await lifecycle.remove(this.typeOf(type), properties, this.contextFor(properties.values, shared));
        this.record(name, type, undefined);
        changed.push(name);
      }
      return changed;
    });
  }

  destroy() {
    return this.up({});
  }

  refresh() {
    return this.run(async (shared) => {
      for (const [name, { type, properties }] of this.state) {
        const context = this.contextFor(properties.values, shared);
        this.record(name, type, await lifecycle.read(this.typeOf(type), properties, context));
      }
    });
  }

  /** One life of the plugin, with connections of its own. */
  async run<Result>(work: (context: Context) => Promise<Result>) {
    const controller = new AbortController();
    const { signal } = controller;
    setMaxListeners(0, signal);
    const pool = new Shells(signal);
    const log = (severity: string, message: string) => void this.log.push(`${severity}: ${message}`);
    const shells = this.shells(pool, signal);
    this.cancel = () => controller.abort();
    const memory = { declaration: this.declaration };
    try {
      return await work(
        createContext({ project: "keelson", stack: this.name, config: this.config(), memory, signal, shells, log }),
      );
    } finally {
      controller.abort();
      pool.disconnect();
    }
  }

  /** A token with a colon names its own module. */
  private typeOf(token: string) {
    return resourceType(token.includes(":") ? `keelson:${token}` : `keelson:${this.module}:${token}`);
  }

  /** Keeps the state in the order of dependencies, with what has left the program at its end. */
  private sortAs(program: Program) {
    const rank = (name: string) => (name in program ? Object.keys(program).indexOf(name) : Number.MAX_SAFE_INTEGER);
    const entries = [...this.state].sort(([a], [b]) => rank(a) - rank(b));
    this.state.clear();
    for (const [name, entry] of entries) this.state.set(name, entry);
  }

  private record(name: string, type: string, properties: Properties | undefined) {
    if (this.killed) throw new Error("the plugin was killed");
    if (!properties) return void this.state.delete(name);
    this.state.set(name, {
      type,
      properties: { ...properties, values: JSON.parse(JSON.stringify(properties.values)) },
    });
  }
}
