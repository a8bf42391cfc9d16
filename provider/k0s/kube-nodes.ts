import { messageOf, UserError } from "../../core/errors";
import { type KubeNode, markingChanges, type Markings, readKubeNode } from "../../core/k0s/nodes";
import { KUBELET_CONFIG } from "../../core/k0s/service";
import { listOf } from "../../core/k0s/spec";
import type { ControlPlane } from "./control-plane";
import type { Member } from "./member";

const NO_MARKINGS: Markings = { labels: {}, taints: [] };

function kubectl(member: Member, ...args: readonly string[]): Promise<string> {
  return member.k0s(["kubectl", ...args, "--request-timeout=30s"]);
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
    return this.plane.persist(`the API to describe node ${name}`, (controller) => getNode(controller, name));
  }

  async list(): Promise<KubeNode[]> {
    return listOf(JSON.parse(await this.kubectl("get", "nodes", "--output=json")), "items").map(readKubeNode);
  }

  /** Waits for a node to register and, if asked, to be Ready. A report as old as `stale` is from before a restart. */
  waitFor(member: Member, name: string, wanted: { ready: boolean; stale?: string }): Promise<KubeNode> {
    const what = `node ${name} to ${wanted.ready ? "be Ready" : "register"}`;
    return member.waitFor(what, this.plane.timeoutSeconds, async () => {
      const node = await this.plane.attempt((controller) => getNode(controller, name));
      if (!node || node.heartbeat === wanted.stale) return undefined;
      if (wanted.ready && !node.ready) throw new UserError(node.reason || "not Ready");
      return node;
    });
  }

  async mark(node: KubeNode, earlier: Markings | undefined, wanted: Markings): Promise<void> {
    for (const [verb, words] of Object.entries(markingChanges(node, earlier ?? NO_MARKINGS, wanted))) {
      if (words.length > 0) await this.kubectl(verb, "node", node.name, "--overwrite", ...words);
    }
  }

  async cordon(name: string): Promise<void> {
    await this.kubectl("cordon", name);
  }

  async uncordon(name: string): Promise<void> {
    await this.kubectl("uncordon", name);
  }

  /** Evicts through the API, so that disruption budgets hold. */
  async drain(name: string, timeoutSeconds: number): Promise<void> {
    const flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", `--timeout=${timeoutSeconds}s`];
    const controller = await this.plane.persist("a ready controller", (candidate) => candidate.assertReady());
    await controller
      .k0s(["kubectl", "drain", name, ...flags], { timeoutSeconds: timeoutSeconds + 60 })
      .catch((error: unknown) => {
        throw new UserError(
          `${messageOf(error)}\nMake room for its pods, relax their disruption budget, or raise drainTimeout`,
        );
      });
  }

  async delete(name: string): Promise<void> {
    await this.kubectl("delete", "node", name, "--ignore-not-found");
  }

  private kubectl(...args: readonly string[]): Promise<string> {
    return this.plane.persist(`kubectl ${args.slice(0, 3).join(" ")}`, (controller) => kubectl(controller, ...args));
  }
}
