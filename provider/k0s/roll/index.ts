import { randomBytes } from "node:crypto";
import { UserError } from "../../../core/errors";
import { isSameMachine, planRoll, type RollAction, type RollPlan, type RollProgress } from "../../../core/k0s/roll";
import type { K0sMember } from "../../../core/resources/k0s";
import type { Context } from "../../plugin/context";
import { ControlPlane, surveyAll } from "../control-plane";
import { KubeNodes } from "../kube-nodes";
import { Member } from "../member";
import { RollCommand } from "./command";
import { Journal } from "./journal";
import { awaitBoot } from "./reboot";
import { MemberTurn, type RollSetting } from "./turn";
import type { RolledCluster } from "./waits";

/** Takes a cluster's members out of service one at a time, to run a command on each or reboot it. */
export class Roll {
  private readonly plane: ControlPlane;
  private readonly journal: Journal;
  private readonly members: readonly K0sMember[];

  /** Runs some work while no other roll, and no `up`, can take a member of the cluster down. */
  static async holding<Result>(
    context: Context,
    cluster: RolledCluster,
    work: (roll: Roll) => Promise<Result>,
  ): Promise<Result> {
    if (!cluster.controllers.some(({ running }) => running)) {
      throw new UserError(`Cluster ${cluster.cluster} is powered off, so it cannot be rolled.`);
    }
    const roll = new Roll(context, cluster);
    try {
      await roll.journal.open();
      return await work(roll);
    } finally {
      await roll.journal.close();
    }
  }

  private constructor(
    private readonly context: Context,
    private readonly cluster: RolledCluster,
  ) {
    this.plane = new ControlPlane(context, cluster);
    this.journal = new Journal(this.plane, cluster);
    this.members = [...cluster.controllers, ...cluster.workers];
  }

  /** What the controllers have on record. Nothing while no roll is unfinished. */
  get progress(): RollProgress | undefined {
    return this.journal.progress;
  }

  plan(action: RollAction): RollPlan {
    const fresh = { id: randomBytes(8).toString("hex"), began: new Date().toISOString() };
    return planRoll(this.members, action, this.progress, fresh);
  }

  async run(action: RollAction, plan: RollPlan, show: RollSetting["show"]): Promise<void> {
    const { context, cluster, plane, journal } = this;
    const setting = { cluster, plane, journal, action, show, nodeNames: await this.surveyMembers() };
    let { progress } = plan;
    // The member that was left out has since been rebuilt, removed or powered off.
    if (progress.turn && !plan.todo.some((facts) => isSameMachine(facts, progress.turn))) {
      await this.uncordonLeftNode();
      await journal.save((progress = { ...progress, turn: undefined }));
    }
    const total = plan.done.length + plan.todo.length;
    for (const [index, facts] of plan.todo.entries()) {
      context.info(`[${plan.done.length + index + 1}/${total}] ${facts.machine}`);
      progress = await new MemberTurn(setting, new Member(context, cluster, facts), progress).run();
    }
    await journal.save(undefined);
  }

  /** Forgets an unfinished roll, and uncordons the node that it cordoned. The member need not answer. */
  async abandon(): Promise<void> {
    const facts = this.members.find((each) => each.running && isSameMachine(each, this.progress?.turn));
    const command = facts && new RollCommand(new Member(this.context, this.cluster, facts), "", 0, () => undefined);
    const running = await command?.isRunning().catch(() => undefined);
    if (running)
      throw new UserError(`The roll's command still runs on ${facts?.machine}. Wait for it, or end it there.`);
    await this.uncordonLeftNode();
    await this.journal.save(undefined);
    if (running === false) await command?.forget().catch(() => undefined);
  }

  private async uncordonLeftNode(): Promise<void> {
    const [node, nodes] = [this.progress?.turn?.node, new KubeNodes(this.plane)];
    if (!node?.cordoned || !(await nodes.get(node.name))?.cordoned) return;
    await this.context.step(`uncordon ${node.name}`, () => nodes.uncordon(node.name));
  }

  /** Refuses a cluster that an `up` has not finished with, and gives the name of each member's node. */
  private surveyMembers(): Promise<Map<string, string>> {
    const { context, cluster, plane } = this;
    const members = this.members.filter(({ running }) => running).map((facts) => new Member(context, cluster, facts));
    return context.step("look at the members", async () => {
      const left = members.find(({ facts }) => isSameMachine(facts, this.progress?.turn));
      if (left) await context.step(`log in to ${left.name}`, () => awaitBoot(left, plane.timeoutSeconds));
      const names = (await surveyAll(members)).flatMap(({ member, seen, silence }) => {
        if (!seen)
          throw new UserError(`${member.name} does not answer, and no second member is taken down: ${silence}`);
        const { mark } = seen;
        if (!mark || !member.owns(seen) || !seen.hasData || !mark.joined || mark.cordoned) {
          throw new UserError(`${member.name} is not back in service after an up. Run: keelson up --refresh`);
        }
        return mark.workloads ? [[member.name, mark.nodeName] as const] : [];
      });
      return new Map(names);
    });
  }
}
