import { UserError } from "../../../core/errors";
import { readKubeNode } from "../../../core/k0s/nodes";
import { quorumOf } from "../../../core/k0s/quorum";
import type { Turn } from "../../../core/k0s/roll";
import { fieldOf } from "../../../core/k0s/spec";
import { shortfallCause } from "../../../core/kubernetes/evicted";
import type { K0sMembershipInputs, K0sUsability } from "../../../core/resources/k0s";
import { poll } from "../../concurrency";
import { HeldUp, pollWithCauses } from "../../kubernetes/commentary";
import { listAll } from "../../kubernetes/reader";
import type { ControlPlane } from "../control-plane";
import { KubeNodes } from "../kube-nodes";
import type { Member } from "../member";
import { awaitUsable } from "../readiness";
import { awaitBoot } from "./reboot";

const OTHERS_SECONDS = 60;

/** A cluster as the last `up` left it. */
export interface RolledCluster extends K0sMembershipInputs {
  readonly usability?: K0sUsability;
}

/** What must hold before a member's turn, and after it. */
export class RollWaits {
  constructor(
    private readonly plane: ControlPlane,
    private readonly cluster: RolledCluster,
  ) {}

  /** Until every other member that is on does its job. `nodeNames` are theirs. */
  async othersAreUp(member: Member, nodeNames: readonly string[]): Promise<void> {
    const { plane, cluster } = this;
    const { context } = plane;
    const peers = plane.controllers.filter(({ name, facts }) => facts.running && name !== member.name);
    const timeoutSeconds = Math.min(plane.timeoutSeconds, OTHERS_SECONDS);
    await context.step(`check the members beside ${member.name}`, () =>
      poll({ what: "them to be ready", timeoutSeconds, signal: context.signal }, async () => {
        const serving = await Promise.all(peers.map((peer) => peer.serves()));
        const down = peers.find((_peer, index) => !serving[index]);
        if (down) throw new UserError(`controller ${down.name} is not ready, and no second member is taken down`);
        const nodes = (await plane.tryOnController((controller) => listAll(controller, "nodes"))).map(readKubeNode);
        // With a custom network plugin no node is Ready until that is installed.
        if (fieldOf(cluster.spec, "network.provider") === "custom" && !nodes.some(({ ready }) => ready)) return true;
        const unready = nodeNames.find((name) => !nodes.some((node) => node.name === name && node.ready));
        if (unready) throw new UserError(`node ${unready} is not Ready, and no second member is taken down`);
        return true;
      }),
    );
    if (member.facts.role === "controller") {
      await plane.awaitPeers(member.name, quorumOf((await plane.etcdMembers()).length));
    }
  }

  /** Until the member could take pods again, or as a controller, serves. */
  async memberIsBack(member: Member, { node }: Turn): Promise<void> {
    const { plane, cluster } = this;
    const { context, timeoutSeconds } = plane;
    await context.step(`wait for ${member.name}`, async () => {
      const bootId = await awaitBoot(member, timeoutSeconds);
      await member.start();
      if (member.facts.role === "controller") {
        await member.waitFor("its API server to be ready", timeoutSeconds, () => member.assertReady());
      }
      if (!node) return;
      await member.waitFor(`node ${node.name} to report from this boot`, timeoutSeconds, async () => {
        const text = await plane.tryOnController((controller) => controller.text(`/api/v1/nodes/${node.name}`));
        return (fieldOf(JSON.parse(text), "status.nodeInfo.bootID") ?? bootId) === bootId;
      });
      const ready = node.wasReady || fieldOf(cluster.spec, "network.provider") !== "custom";
      await new KubeNodes(plane).waitFor(member, node.name, {
        ready,
        stale: node.stale,
        daemons: cluster.daemons ?? [],
      });
    });
    // A node looks Ready for a while after its kubelet has stopped, so the API servers must reach that too.
    const { usability } = cluster;
    if (!node || !usability) return;
    const nodes = [{ ...member.facts, nodeName: node.name }];
    await awaitUsable({ ...cluster, usability: { ...usability, nodes, dns: false } }, context);
  }

  /** Until what the drain evicted is ready again, so that the next drain does not take a workload's last pod. */
  async clusterIsWhole({ machine, node }: Turn): Promise<void> {
    const { plane } = this;
    const { context, timeoutSeconds } = plane;
    if (node && Object.keys(node.workloads).length > 0) {
      await context.step(`wait for the pods that left ${machine}`, () =>
        pollWithCauses(context, { what: "their replacements to be ready", timeoutSeconds }, () =>
          plane.tryOnController(async (controller) => {
            const cause = shortfallCause(await listAll(controller, "pods"), node.workloads);
            if (cause) throw new HeldUp(cause, controller);
            return true;
          }),
        ),
      );
    }
    await awaitUsable(this.cluster, context);
  }
}
