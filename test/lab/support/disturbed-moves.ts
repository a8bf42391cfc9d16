import type { SshTarget } from "../../../core/connection";
import type { Context } from "../../../provider/plugin/context";
import type { Shells } from "../../../provider/ssh/pool";
import { ConnectionError } from "../../../provider/ssh/shell";
import { DrivenMoves } from "./move-driven";

/** `DrivenMoves` for use with `disturbVirsh`. It may have the ESXi host `esx` too. */
export class DisturbedMoves extends DrivenMoves {
  esx?: Partial<SshTarget>;

  override configOf(name: string): any {
    return name === "esx" ? { name, ssh: this.esx } : super.configOf(name);
  }

  /** ESXi's own resource names no host. */
  protected override contextFor(inputs: any, shared: Context) {
    return super.contextFor({ host: "esx", ...inputs }, shared);
  }

  protected override shells(pool: Shells, signal: AbortSignal): any {
    const local = super.shells(pool, signal);
    for (const shell of Object.keys(this.servers).map((name) => local.get(undefined, name))) {
      const run = shell.run.bind(shell);
      shell.run = async (argv, options) => {
        const result = await run(argv, options);
        this.killed ||= result.stderr.includes("DROPPED-kill");
        if (result.stderr.includes("DROPPED")) throw new ConnectionError("unreachable", "the connection was lost");
        return result;
      };
    }
    return {
      get: (target: SshTarget | undefined, label: string) =>
        label in this.servers ? local.get(target, label) : pool.get(target, label),
    };
  }
}
