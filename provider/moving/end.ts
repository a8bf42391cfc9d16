import { UserError } from "../../core/errors";
import { maintenanceRefusal } from "../../core/maintenance";
import type { HypervisorKind } from "../../core/names";
import type { MoveMark } from "../../core/owner-mark";
import type { FarEnd } from "../../core/resources/move";
import type { SeenVm, VmPlan } from "../machines/driver";
import { type AnyDriver, driverFor } from "../machines/drivers";
import type { Context } from "../plugin/context";
import { type Keeping, type Mover, moverFor } from "./mover";
import { keepingOf } from "./originals";

/** One host of a move, with the plan as that host would have it. No one holds two hosts' locks, as moves go both ways. */
export class End {
  readonly host: string;
  readonly machine: string;
  readonly driver: AnyDriver;

  constructor(
    readonly context: Context,
    readonly kind: HypervisorKind,
    readonly plan: VmPlan,
    private readonly isFar = false,
  ) {
    this.host = context.config.name ?? "";
    this.machine = plan.mark.name;
    this.driver = driverFor(kind);
  }

  /** Loaded on first use, since most runs move nothing. */
  get mover(): Mover {
    return moverFor(this.kind);
  }

  /** The other host. A data disk whose place there the state does not know is found by its serial. */
  farEnd({ kind, connection, placement, dataDisks: known }: FarEnd): End {
    const dataDisks = this.plan.dataDisks.map((disk) => ({ ...disk, ...known.find(({ name }) => name === disk.name) }));
    return new End(
      this.context.on(connection),
      kind,
      { ...this.plan, placement, dataDisks, relocations: undefined },
      true,
    );
  }

  /** The machine's VM. A lost host has none. */
  async find(): Promise<SeenVm | undefined> {
    const { lost, maintenance } = this.context.config;
    if (lost) return undefined;
    if (maintenance && this.isFar)
      throw new UserError(`${maintenanceRefusal(this.host, `${this.machine} cannot move`)}.`);
    const seen = await this.driver.find(this.context, this.plan);
    const isOurs = seen?.mark?.deployment === this.plan.mark.deployment;
    return isOurs && (seen.uuid === this.plan.uuid || seen.mark?.name === this.machine) ? seen : undefined;
  }

  /** A step inside the host's lock. */
  step<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    return this.driver.locked(this.context, () => this.context.step(name, work));
  }

  /** A step on the VM as it is now. */
  onVm<Result>(name: string, work: (seen: SeenVm) => Promise<Result>): Promise<Result> {
    return this.step(name, async () => {
      const seen = await this.find();
      if (!seen) throw new UserError(`the VM ${this.plan.vmName} has gone meanwhile`);
      return work(seen);
    });
  }

  /** Changes what the mark says of moves, and nothing else. */
  markMove(seen: SeenVm, move: MoveMark | undefined): Promise<void> {
    return this.driver.mark(this.context, { ...this.plan, mark: { ...(seen.mark ?? this.plan.mark), move } }, seen);
  }

  /** Refuses to go on from a copy whose original may have changed since. */
  requireBarred(seen: SeenVm, way: string): void {
    if (seen.state === "off" && this.mover.isBarred(seen)) return;
    throw new UserError(`someone has let ${seen.vmName} start there, so it may hold newer data than its copy. ${way}`);
  }

  get keeping(): Keeping {
    return keepingOf(this.context, this.machine);
  }
}

/** The data disks that the guest finds under another name after its move. */
export function changedDevices(before: VmPlan, after: VmPlan): { from: string; to: string }[] {
  return after.dataDisks.flatMap(({ name, device: to }) => {
    const from = before.dataDisks.find((disk) => disk.name === name)?.device;
    return from && from !== to ? { from, to } : [];
  });
}
