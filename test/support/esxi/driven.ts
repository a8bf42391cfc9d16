import { setMaxListeners } from "node:events";
import type { SshTarget } from "../../../core/connection";
import { createContext, type Context } from "../../../provider/plugin/context";
import * as lifecycle from "../../../provider/plugin/lifecycle";
import type { Properties } from "../../../provider/plugin/wire";
import { resourceType } from "../../../provider/registry";
import { Shells } from "../../../provider/ssh/pool";

/** Resources in the order of their dependencies. `of` gives the state of an earlier one. */
export type Program = Record<string, [type: string, inputs: (of: (name: string) => any) => object]>;

/** Calls the plugin's resource types as the engine would, one at a time and in this process, which is far cheaper. */
export class DrivenStack {
  readonly state = new Map<string, { type: string; properties: Properties }>();
  readonly log: string[] = [];
  /** While set, the plugin counts as dead: no answer of its reaches the state. */
  killed = false;
  cancel = () => {};

  /** `dialGuest` stands in for the network between this computer and the guests. */
  constructor(
    public ssh: Partial<SshTarget>,
    readonly name = "dev",
    private readonly dialGuest?: (address: string) => Promise<unknown>,
  ) {}

  of = (name: string): any => this.state.get(name)?.properties.values;

  /** Gives the names of the resources that changed. */
  up(program: Program) {
    return this.run(async (context) => {
      const changed = [];
      for (const [name, [token, inputsOf]] of Object.entries(program)) {
        const type = resourceType(`keelson:esxi:${token}`);
        const values = JSON.parse(JSON.stringify(inputsOf(this.of)));
        const news = { values, secret: new Set<string>(), unknown: new Set<string>() };
        const olds = this.state.get(name)?.properties;
        if (olds && lifecycle.diff(type, olds, news, context).changed.length === 0) continue;
        changed.push(name);
        try {
          this.record(name, token, await lifecycle.apply(type, news, olds, context));
        } catch (error) {
          if (error instanceof lifecycle.PartialFailure) this.record(name, token, error.state);
          throw error;
        }
      }
      for (const name of [...this.state.keys()].reverse().filter((each) => !(each in program))) {
        const { type, properties } = this.state.get(name)!;
        await lifecycle.remove(resourceType(`keelson:esxi:${type}`), properties, context);
        this.record(name, type, undefined);
        changed.push(name);
      }
      const order = Object.keys(program).map((name) => [name, this.state.get(name)!] as const);
      this.state.clear();
      for (const [name, entry] of order) this.state.set(name, entry);
      return changed;
    });
  }

  destroy() {
    return this.up({});
  }

  refresh() {
    return this.run(async (context) => {
      for (const [name, { type, properties }] of this.state) {
        this.record(name, type, await lifecycle.read(resourceType(`keelson:esxi:${type}`), properties, context));
      }
    });
  }

  /** One life of the plugin, with connections of its own. */
  async run<Result>(work: (context: Context) => Promise<Result>) {
    const controller = new AbortController();
    const { signal } = controller;
    setMaxListeners(0, signal);
    const pool = new Shells(signal);
    const lan: any = this.dialGuest && { label: "lan", dial: this.dialGuest };
    const shells = {
      get: (target: any, label: string) => pool.get(target, label, target.host === this.ssh.host ? undefined : lan),
    };
    const log = (severity: string, message: string) => void this.log.push(`${severity}: ${message}`);
    this.cancel = () => controller.abort();
    try {
      return await work(
        createContext({
          project: "keelson",
          stack: this.name,
          config: { name: "esx", ssh: this.ssh },
          signal,
          shells,
          log,
        }),
      );
    } finally {
      controller.abort();
      pool.disconnect();
    }
  }

  private record(name: string, type: string, properties: Properties | undefined) {
    if (this.killed) throw new Error("the plugin was killed");
    if (properties)
      this.state.set(name, {
        type,
        properties: { ...properties, values: JSON.parse(JSON.stringify(properties.values)) },
      });
    else this.state.delete(name);
  }
}
