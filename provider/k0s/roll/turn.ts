import { isSameMachine, type RollAction, type RollProgress, type Turn } from "../../../core/k0s/roll";
import { readyPodsOfEvicted } from "../../../core/kubernetes/evicted";
import { listAll } from "../../kubernetes/reader";
import type { ControlPlane } from "../control-plane";
import { KubeNodes } from "../kube-nodes";
import type { Member } from "../member";
import { RollCommand } from "./command";
import type { Journal } from "./journal";
import { awaitBoot, reboot } from "./reboot";
import { type RolledCluster, RollWaits } from "./waits";

/** What every turn of one roll works with. */
export interface RollSetting {
  readonly cluster: RolledCluster;
  readonly plane: ControlPlane;
  readonly journal: Journal;
  readonly action: RollAction;
  /** By machine, of the members that are on and run pods. */
  readonly nodeNames: ReadonlyMap<string, string>;
  /** Takes each line that the command prints. */
  show(machine: string, line: string): void;
}

/** One member's turn. Each stage is recorded before it begins, and can be repeated. */
export class MemberTurn {
  private readonly nodes: KubeNodes;
  private readonly waits: RollWaits;
  private readonly command: RollCommand;
  private readonly isResumed: boolean;
  private turn: Turn;

  constructor(
    private readonly setting: RollSetting,
    private readonly member: Member,
    private readonly progress: RollProgress,
  ) {
    const { plane, cluster, show } = setting;
    const { machine, address, incarnation } = member.facts;
    this.nodes = new KubeNodes(plane);
    this.waits = new RollWaits(plane, cluster);
    this.command = new RollCommand(member, progress.id, plane.timeoutSeconds, (line) => show(machine, line));
    this.isResumed = isSameMachine(member.facts, progress.turn);
    this.turn = { stage: "draining", ...(this.isResumed && progress.turn), machine, address, incarnation };
  }

  /** Gives the progress with this member done. */
  async run(): Promise<RollProgress> {
    const { member, setting, waits } = this;
    if (!(await this.hasActed())) {
      await this.takeOutOfService();
      await this.act();
    }
    await this.record({ stage: "returning" });
    await waits.memberIsBack(member, this.turn);
    await this.uncordon();
    await waits.clusterIsWhole(this.turn);

    const { machine, address, incarnation } = this.turn;
    const progress = {
      ...this.progress,
      done: [...this.progress.done, { machine, address, incarnation }],
      turn: undefined,
    };
    await setting.journal.save(progress);
    // The next roll overwrites what is left.
    await this.command.forget().catch(() => undefined);
    return progress;
  }

  private async hasActed(): Promise<boolean> {
    const { stage, bootId } = this.turn;
    if (stage !== "rebooting") return stage === "returning";
    return (await awaitBoot(this.member, this.setting.plane.timeoutSeconds)) !== bootId;
  }

  /** Also when a turn goes on, since a person may have uncordoned the node meanwhile. */
  private async takeOutOfService(): Promise<void> {
    const { member, setting, nodes } = this;
    // A controller that this turn has broken must be free to take the command that mends it.
    if (this.isResumed && member.facts.role === "controller" && !(await member.serves())) return;
    const others = [...setting.nodeNames].flatMap(([machine, name]) => (machine === member.name ? [] : name));
    await this.waits.othersAreUp(member, others);
    const all = await nodes.list();
    const own = all.find(({ name }) => name === setting.nodeNames.get(member.name));
    if (!own) return;

    // A node that is down cannot end its pods, and those of the only node have nowhere to go.
    const drains = own.ready && all.length > 1;
    const earlier = this.turn.node;
    const cordoned = earlier?.cordoned === true || (drains && !own.cordoned);
    // What can run only on a node that a person has cordoned does not come back.
    const workloads = earlier?.workloads ?? (own.cordoned ? {} : await this.workloadsOn(own.name));
    await this.record({ node: { name: own.name, wasReady: own.ready, ...earlier, cordoned, workloads } });
    if (drains) await member.context.step(`drain ${member.name}`, () => this.drain(own.name));
  }

  private workloadsOn(node: string): Promise<Record<string, number>> {
    return this.setting.plane.retryOnController("the list of pods", async (controller) =>
      readyPodsOfEvicted(await listAll(controller, "pods"), node),
    );
  }

  /** A member on which nothing has been done yet goes back into service if it cannot be drained. */
  private async drain(node: string): Promise<void> {
    const { cluster, journal } = this.setting;
    try {
      await this.nodes.drain(node, cluster.drainTimeoutSeconds);
    } catch (error) {
      if (this.turn.stage !== "draining") throw error;
      await this.uncordon()
        .then(() => journal.save({ ...this.progress, turn: undefined }))
        .catch(() => undefined);
      throw error;
    }
  }

  private async act(): Promise<void> {
    const { member, setting } = this;
    const [{ context }, { command }, { timeoutSeconds }] = [member, setting.action, setting.plane];
    if (command !== undefined && this.turn.stage !== "rebooting") {
      await this.record({ stage: "acting" });
      await context.step(`run the command on ${member.name}`, () => this.command.run(command));
    }
    if (!setting.action.reboot) return;
    await context.step(`reboot ${member.name}`, async () => {
      const bootId = this.turn.bootId ?? (await awaitBoot(member, timeoutSeconds));
      if (!this.turn.bootId) await this.record({ stage: "rebooting", bootId, node: await this.nodeBeforeReboot() });
      await reboot(member, bootId, timeoutSeconds);
    });
  }

  /** The command may have stopped the only API server, which is no reason not to reboot. */
  private async nodeBeforeReboot(): Promise<Turn["node"]> {
    const { node } = this.turn;
    const serves = node && (await this.setting.plane.tryOnController((each) => each.assertReady()).catch(() => false));
    return serves ? { ...node, stale: (await this.nodes.get(node.name))?.heartbeat } : node;
  }

  private async uncordon(): Promise<void> {
    const { node } = this.turn;
    if (!node?.cordoned) return;
    await this.member.context.step(`uncordon ${this.member.name}`, () => this.nodes.uncordon(node.name));
    await this.record({ node: { ...node, cordoned: false } });
  }

  private async record(change: Partial<Turn>): Promise<void> {
    const turn = { ...this.turn, ...change };
    await this.setting.journal.save({ ...this.progress, turn });
    this.turn = turn;
  }
}
