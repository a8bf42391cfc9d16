import { fieldOf } from "../../core/k0s/spec";
import type { K0sMemberInputs } from "../../core/resources/k0s";
import type { ControlPlane } from "./control-plane";
import { KubeNodes } from "./kube-nodes";
import type { Member } from "./member";
import type { K0sMark } from "./survey";

/** How a node looked just before a restart. It goes on looking so for a while after its kubelet has stopped. */
export interface Before {
  readonly stale?: string;
  readonly wasReady?: boolean;
}

/** Waits until the member does its job, and gives its node the wanted labels and taints. */
export async function awaitHealthy(
  member: Member,
  plane: ControlPlane,
  inputs: K0sMemberInputs,
  mark: K0sMark,
  { stale, wasReady = false }: Before = {},
): Promise<K0sMark> {
  const { context, name } = member;
  if (inputs.role === "controller") {
    await context.step(`wait for controller ${name}`, () =>
      member.waitFor("its API server to be ready", plane.timeoutSeconds, () => member.assertReady()),
    );
  }
  if (!inputs.workloads) return mark;
  return context.step(`wait for node ${name}`, async () => {
    // With a custom network plugin no node is Ready until it is installed, which may be later in this run.
    const ready = wasReady || fieldOf(inputs.spec, "network.provider") !== "custom";
    const nodes = new KubeNodes(plane);
    const { daemons = [] } = inputs;
    const markings = { labels: inputs.labels, taints: inputs.taints };
    await nodes.mark(await nodes.waitFor(member, mark.nodeName, { ready, stale, daemons }), mark.markings, markings);
    return { ...mark, markings };
  });
}
