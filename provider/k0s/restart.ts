import { UserError } from "../../core/errors";
import { quorumOf } from "../../core/k0s/quorum";
import { serviceDigest } from "../../core/k0s/service";
import { spentToken } from "../../core/k0s/tokens";
import { upgradeRefusal } from "../../core/k0s/versions";
import type { K0sRolloutInputs } from "../../core/resources/k0s";
import { poll } from "../concurrency";
import { applyStaged, finishStaged } from "../machines/staged";
import { pointAtMovedApiServer } from "./api-server";
import type { ControlPlane } from "./control-plane";
import { awaitHealthy, type Before } from "./health";
import { activateStagedFiles, installService, stageBinaryAndConfig } from "./install";
import { KubeNodes } from "./kube-nodes";
import type { Member } from "./member";
import { planFilesForStart } from "./member-files";
import { applyFiles, stageFiles } from "./placed-files";
import type { K0sMark, Survey } from "./survey";

/** Takes one member out of service, changes it, and brings it back. Each part can be repeated after an interruption. */
export class Restart {
  private readonly nodes: KubeNodes;

  constructor(
    private readonly member: Member,
    private readonly plane: ControlPlane,
    private readonly inputs: K0sRolloutInputs,
    private mark: K0sMark,
  ) {
    this.nodes = new KubeNodes(plane);
  }

  /** `swapping` is told the version just before the point of no return. */
  async run(seen: Survey, reboot: boolean, swapping: (version: string) => void): Promise<K0sMark> {
    const { member, inputs, plane } = this;
    const prepared = await stageBinaryAndConfig(member, inputs, seen);
    const refusal =
      inputs.role === "controller" && upgradeRefusal(seen.runningVersion ?? this.mark.version ?? "", prepared.version);
    if (refusal) throw new UserError(refusal);
    const files = await planFilesForStart(member, inputs, seen, prepared.version);
    await stageFiles(member, files);
    const before = await this.checkPeersAndDrain(seen);

    await member.context.step(`restart ${reboot ? "" : "k0s on "}${member.name}`, async () => {
      swapping(prepared.version);
      this.mark = await member.saveMark({ ...this.mark, service: undefined });
      await member.stop();
      this.mark = await activateStagedFiles(member, prepared, this.mark);
      await applyFiles(member, files);
      await installService(member, inputs, seen, this.mark, spentToken(inputs.role));
      await pointAtMovedApiServer(member, inputs, seen);
      if (reboot) await rebootInto(member, inputs);
      await member.start();
    });

    const healthy = await awaitHealthy(member, plane, inputs, this.mark, before);
    if (healthy.workloads && !inputs.workloads) await this.nodes.delete(healthy.nodeName);
    return { ...healthy, service: serviceDigest(inputs), workloads: inputs.workloads };
  }

  /** Makes sure that the cluster can spare the member, and drains it. */
  async checkPeersAndDrain(seen: Survey): Promise<Before> {
    const { member, inputs } = this;
    const serving = inputs.role === "worker" || (await member.serves());
    // A controller that is down already must be free to take the settings that mend it.
    if (!serving) return {};
    if (inputs.role === "controller") await this.plane.awaitPeers(member.name, quorumOf(inputs.controllers.length));
    if (!this.mark.workloads) return {};
    return member.context.step(`drain ${member.name}`, async () => {
      const all = await this.nodes.list();
      const own = all.find(({ name }) => name === this.mark.nodeName);
      // A node that is down cannot end its pods, and those of the only node have nowhere to go.
      if (own?.ready && seen.active && all.length > 1) await this.drain(own.cordoned);
      return { wasReady: own?.ready, stale: (await this.nodes.get(this.mark.nodeName))?.heartbeat };
    });
  }

  private async drain(cordonedAlready: boolean): Promise<void> {
    if (!cordonedAlready) this.mark = await this.member.saveMark({ ...this.mark, cordoned: true });
    try {
      await this.nodes.drain(this.mark.nodeName, this.inputs.drainTimeoutSeconds);
    } catch (error) {
      await returnToService(this.member, this.plane, this.mark).catch(() => undefined);
      throw error;
    }
  }
}

/** Uncordons a node that Keelson cordoned, and saves the mark. */
export async function returnToService(member: Member, plane: ControlPlane, mark: K0sMark): Promise<void> {
  if (mark.cordoned && mark.workloads) await new KubeNodes(plane).uncordon(mark.nodeName);
  await member.saveMark({ ...mark, cordoned: undefined });
}

/** Restarts the machine into its staged hardware, and waits until it takes a login. */
export async function rebootInto(
  member: Member,
  { staged, running, readyTimeoutSeconds }: K0sRolloutInputs,
): Promise<void> {
  const { context, name } = member;
  member.shell.disconnect();
  if (staged) await applyStaged(context, staged);
  if (!running) return;
  await poll({ what: `${name} to boot`, timeoutSeconds: readyTimeoutSeconds, signal: context.signal }, () =>
    member.run(["true"]).then(() => true),
  );
  if (staged) await finishStaged(context, staged);
}
