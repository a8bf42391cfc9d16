import type { SshTarget } from "../../../core/connection";
import type { Shells } from "../../../provider/ssh/pool";
import { Driven } from "../driven";

export type { Program } from "../driven";

/** A stack on the ESXi host `esx`, driven without the engine. */
export class DrivenStack extends Driven {
  serverId?: string;

  /** `dialGuest` stands in for the network between this computer and the guests. */
  constructor(
    public ssh: Partial<SshTarget>,
    name?: string,
    private readonly dialGuest?: (address: string) => Promise<unknown>,
  ) {
    super("esxi", name);
  }

  protected config() {
    return { name: "esx", ssh: this.ssh, serverId: this.serverId };
  }

  protected shells(pool: Shells) {
    const lan: any = this.dialGuest && { label: "lan", dial: this.dialGuest };
    return {
      get: (target: SshTarget | undefined, label: string, jump?: any) =>
        pool.get(target, label, jump ?? (target?.host === this.ssh.host ? undefined : lan)),
    };
  }
}
