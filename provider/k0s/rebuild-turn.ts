import { createWriteStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { messageOf, UserError } from "../../core/errors";
import { type KubeNode, nodeOfMember } from "../../core/k0s/nodes";
import { quorumOf } from "../../core/k0s/quorum";
import { forArchitecture } from "../../core/k0s/release";
import type { K0sClusterInputs, K0sMember, K0sMemberInputs, K0sRebuildTurn } from "../../core/resources/k0s";
import { poll } from "../concurrency";
import type { Context } from "../plugin/context";
import { ControlPlane, type Sighting, surveyAll } from "./control-plane";
import { evictController } from "./evict";
import { Join } from "./join";
import { KubeNodes } from "./kube-nodes";
import { Member } from "./member";
import { whileNoRoll } from "./roll-guard";
import type { Survey } from "./survey";

const CONTROLLER_SECONDS = 60;

/**
 * Runs just before a member's root disk is erased. The members that were rebuilt before it join again, and then it is
 * drained. The cluster's own steps cannot do this, since they wait for every machine.
 */
export async function takeRebuildTurn(
  context: Context,
  turn: K0sRebuildTurn,
  leaving: K0sMember,
  architecture: string,
): Promise<void> {
  const plane = new ControlPlane(context, turn.cluster);
  const controllers = await surveyAll(plane.controllers);
  // A cluster that is powered off, or has yet to start, has no pods to move.
  if (controllers.every(({ member, seen }) => !member.facts.running || (seen && !seen.hasData))) return;
  if (turn.followed) refuseEarlyJoin(turn.cluster, controllers, architecture);
  await plane.startStoppedControllers(controllers);
  await awaitController(plane, leaving.machine);
  await rejoinEarlierMembers(plane, turn);
  await whileNoRoll(plane, [leaving.address], () => takeOutOfService(plane, turn, leaving));
}

async function takeOutOfService(plane: ControlPlane, turn: K0sRebuildTurn, leaving: K0sMember): Promise<void> {
  const etcd = turn.role === "controller" ? await plane.etcdMembers() : [];
  const inEtcd = etcd.some(({ address }) => address === leaving.address);
  if (inEtcd) await plane.awaitPeers(leaving.machine, quorumOf(etcd.length));
  const all = await new KubeNodes(plane).list();
  const node = nodeOfMember(all, leaving);
  if (node?.ready && all.length > 1) await drain(plane, turn.cluster, leaving, node);
  if (inEtcd) await evictController(plane, leaving.machine, leaving.address, [node?.name ?? ""]);
}

/** A member that joins before an upgrade gets the running k0s from a controller. Its images are not to be had there. */
function refuseEarlyJoin(cluster: K0sClusterInputs, controllers: readonly Sighting[], architecture: string): void {
  const outdated = controllers.flatMap(({ seen }) => (seen && runsOlderK0s(cluster, seen) ? seen : []));
  const hasBundle = Object.keys(cluster.bundle).length > 0;
  if (!outdated.some((seen) => hasBundle || seen.architecture !== architecture)) return;
  throw new UserError(
    "with an image bundle or mixed architectures, several members cannot be rebuilt in the run that upgrades k0s. " +
      "Nothing was erased. Put the generations back, upgrade, and then raise them again",
  );
}

function runsOlderK0s({ binary }: K0sClusterInputs, { mark, architecture }: Survey): boolean {
  return mark?.binary !== undefined && mark.binary !== forArchitecture(binary, architecture);
}

/** The mark lets a refresh undo the cordon, should this run be cut short and the generation be put back. */
async function drain(
  plane: ControlPlane,
  cluster: K0sClusterInputs,
  leaving: K0sMember,
  node: KubeNode,
): Promise<void> {
  const member = new Member(plane.context, cluster, leaving);
  // A machine is often rebuilt because it takes no login.
  const mark = node.cordoned ? undefined : (await member.survey().catch(() => undefined))?.mark;
  if (mark) await member.saveMark({ ...mark, cordoned: true }).catch(() => undefined);
  try {
    await new KubeNodes(plane).drainAll([node], cluster.drainTimeoutSeconds);
  } catch (error) {
    if (mark) await member.saveMark(mark).catch(() => undefined);
    throw error;
  } finally {
    member.shell.disconnect();
  }
}

async function awaitController(plane: ControlPlane, machine: string): Promise<void> {
  const timeoutSeconds = Math.min(plane.timeoutSeconds, CONTROLLER_SECONDS);
  await poll({ what: "a controller", timeoutSeconds, signal: plane.context.signal }, () =>
    plane.readyController(),
  ).catch((error: unknown) => {
    throw new UserError(
      `${machine} cannot be drained, so it was not rebuilt: ${messageOf(error)}. ` +
        "Put its generation back, repair the cluster with `keelson up --refresh`, and then raise it again",
    );
  });
}

async function rejoinEarlierMembers(plane: ControlPlane, { cluster, earlier }: K0sRebuildTurn): Promise<void> {
  const { context } = plane;
  const sightings = await surveyAll(earlier.map((own) => new Member(context, cluster, own)));
  for (const [index, own] of earlier.entries()) {
    const { member, seen } = sightings[index] ?? {};
    if (!member || !seen || seen.mark?.joined) continue;
    member.refuseForeignK0s(seen);
    await context.step(`bring ${member.name} back into cluster ${cluster.cluster}`, () =>
      withRunningK0s(plane, cluster, (k0s) => {
        const inputs: K0sMemberInputs = { ...cluster, ...own, ...k0s };
        // Its node resource comes later in this run, and writes its own nonce.
        return new Join(context, inputs, true).run(seen, "", { wasReady: true });
      }),
    );
  }
}

type K0sFiles = Partial<Pick<K0sClusterInputs, "binary" | "sources" | "version">>;

/** If this run also upgrades, the controllers' turn for that is yet to come, and no member may join ahead of them. */
async function withRunningK0s(
  plane: ControlPlane,
  cluster: K0sClusterInputs,
  work: (k0s: K0sFiles) => Promise<void>,
): Promise<void> {
  const controller = await plane.retryOnController("a ready controller", (candidate) => candidate.assertReady());
  const seen = await controller.survey();
  const { mark, architecture, binaryPath, version } = seen;
  if (!mark?.binary || !runsOlderK0s(cluster, seen)) return work({});
  const folder = await mkdtemp(join(tmpdir(), "keelson-k0s-"));
  try {
    const path = join(folder, "k0s");
    const file = createWriteStream(path);
    await controller.run(["cat", binaryPath], { stdout: file }).finally(() => finished(file.end()));
    await work({
      version,
      binary: { [architecture]: mark.binary },
      sources: { ...cluster.sources, [mark.binary]: path },
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
