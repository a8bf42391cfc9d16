import { messageOf, UserError } from "../../core/errors";
import { type KubeNode, markingChanges, type Markings, readKubeNode } from "../../core/k0s/nodes";
import { KUBELET_CONFIG } from "../../core/k0s/service";
import { fieldOf, listOf } from "../../core/k0s/spec";
import { nodeCause, SYSTEM_NAMESPACE } from "../../core/k0s/system-pods";
import { HeldUp } from "../kubernetes/commentary";
import { listAll } from "../kubernetes/reader";
import { CommandError, lastLines } from "../ssh/shell";
import { whyDrainIsBlocked } from "./blocked-drain";
import type { ControlPlane } from "./control-plane";
import type { Member } from "./member";

const NO_MARKINGS: Markings = { labels: {}, taints: [] };
const BLOCKED_DRAIN_NOTICE_MS = 30_000;

/** How far a node must come. */
interface Wanted {
  /** Without it, the node only has to register. */
  readonly ready: boolean;
  /** The `k8s-app` labels of the system's pods that must run on it. */
  readonly daemons: readonly string[];
  /** A report as old as this is from before a restart. */
  readonly stale?: string;
}

function kubectl(member: Member, ...args: readonly string[]): Promise<string> {
  return member.k0s(["kubectl", ...args, "--request-timeout=30s"]);
}

function onNodes(verb: string, ...flags: readonly string[]): string[] {
  return ["kubectl", verb, "node", ...flags, "--ignore-not-found=true", "--request-timeout=30s"];
}

async function getNode(member: Member, name: string, ...flags: readonly string[]): Promise<KubeNode | undefined> {
  const text = await kubectl(member, "get", "node", name, "--output=json", "--ignore-not-found", ...flags);
  return text.trim() === "" ? undefined : readKubeNode(JSON.parse(text));
}

/** A member's own node, asked for with its kubelet's credentials, so that no other machine needs a login. */
export function ownNode(member: Member, name: string): Promise<KubeNode | "missing" | "unknown"> {
  const flags = member.facts.role === "worker" ? [`--kubeconfig=${KUBELET_CONFIG}`] : [];
  return getNode(member, name, ...flags).then(
    (node) => node ?? "missing",
    () => "unknown",
  );
}

/** The cluster's Node objects. */
export class KubeNodes {
  constructor(private readonly plane: ControlPlane) {}

  get(name: string): Promise<KubeNode | undefined> {
    return this.plane.retryOnController(`the API to describe node ${name}`, (controller) => getNode(controller, name));
  }

  async list(): Promise<KubeNode[]> {
    return listOf(JSON.parse(await this.kubectl("get", "nodes", "--output=json")), "items").map(readKubeNode);
  }

  waitFor(member: Member, name: string, { ready, daemons, stale }: Wanted): Promise<KubeNode> {
    const what = `node ${name} to ${ready ? "be Ready" : "register"}`;
    return member.waitFor(what, this.plane.timeoutSeconds, () =>
      this.plane.tryOnController(async (controller) => {
        const node = await this.getAmongOthers(controller, name);
        if (!node || node.heartbeat === stale) return undefined;
        if (!ready || (node.ready && daemons.length === 0)) return node;
        const pods = await listAll(controller, "pods", SYSTEM_NAMESPACE, `spec.nodeName=${name}`);
        const cause = nodeCause(node, pods, daemons);
        if (cause) throw new HeldUp(cause, controller);
        return node;
      }),
    );
  }

  /** kubectl prints a list when it is given several names, and nothing when it finds none. */
  private async getAmongOthers(controller: Member, name: string): Promise<KubeNode | undefined> {
    const text = await this.plane.inBatch(controller, onNodes("get", "--output=json"), name);
    const found: unknown = JSON.parse(text.trim() || '{ "items": [] }');
    return (fieldOf(found, "items") ? listOf(found, "items") : [found])
      .map(readKubeNode)
      .find((node) => node.name === name);
  }

  async mark(node: KubeNode, earlier: Markings | undefined, wanted: Markings): Promise<void> {
    for (const [verb, words] of Object.entries(markingChanges(node, earlier ?? NO_MARKINGS, wanted))) {
      if (words.length > 0) await this.kubectl(verb, "node", node.name, "--overwrite", ...words);
    }
  }

  private async cordon(name: string): Promise<void> {
    await this.kubectl("cordon", name);
  }

  async uncordon(name: string): Promise<void> {
    await this.kubectl("uncordon", name);
  }

  /** Evicts through the API, so that disruption budgets hold. */
  async drain(name: string, timeoutSeconds: number): Promise<void> {
    const flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", `--timeout=${timeoutSeconds}s`];
    const controller = await this.plane.retryOnController("a ready controller", (candidate) => candidate.assertReady());
    const explain = (): Promise<string | undefined> => whyDrainIsBlocked(controller, name).catch(() => undefined);
    const tell = (why: string | undefined): unknown => why && this.plane.context.progress(`drain ${name}: ${why}`);
    const notice = setTimeout(() => void explain().then(tell), BLOCKED_DRAIN_NOTICE_MS);
    try {
      await controller.k0s(["kubectl", "drain", name, ...flags], { timeoutSeconds: timeoutSeconds + 60 });
    } catch (error) {
      // kubectl repeats each refusal every five seconds, and never names the budget.
      const why = error instanceof CommandError ? await explain() : undefined;
      throw new UserError(why ? `gave up after ${timeoutSeconds} s: ${why}` : lastLines(messageOf(error), 3));
    } finally {
      clearTimeout(notice);
    }
  }

  /** Drains nodes that are about to go. If one cannot be drained, all are left in service. */
  async drainAll(leaving: readonly KubeNode[], timeoutSeconds: number): Promise<void> {
    const open = leaving.filter(({ cordoned }) => !cordoned);
    try {
      // All are cordoned first, so that no pod moves to a node that is about to go too.
      for (const { name } of open) await this.cordon(name);
      for (const { name } of leaving)
        await this.plane.context.step(`drain ${name}`, () => this.drain(name, timeoutSeconds));
    } catch (error) {
      await Promise.allSettled(open.map(({ name }) => this.uncordon(name)));
      throw error;
    }
  }

  async delete(name: string): Promise<void> {
    await this.plane.retryOnController(`kubectl delete node ${name}`, (controller) =>
      this.plane.inBatch(controller, onNodes("delete"), name),
    );
  }

  private kubectl(...args: readonly string[]): Promise<string> {
    return this.plane.retryOnController(`kubectl ${args.slice(0, 3).join(" ")}`, (controller) =>
      kubectl(controller, ...args),
    );
  }
}
