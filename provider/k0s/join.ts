import { UserError } from "../../core/errors";
import { K0S_TOKEN, serviceDigest } from "../../core/k0s/service";
import { spentToken, tokenIdOf } from "../../core/k0s/tokens";
import { upgradeRefusal } from "../../core/k0s/versions";
import { sameValue } from "../../core/objects";
import type { K0sNodeInputs } from "../../core/resources/k0s";
import { clear } from "../erasing/gate";
import { k0sDataOf, resetK0s } from "../erasing/k0s";
import type { Context } from "../plugin/context";
import { pointAtMovedApiServer, wantedApiServer } from "./api-server";
import { restoreBackup } from "./backup";
import { ControlPlane, type Sighting, surveyAll } from "./control-plane";
import { evictRebuilt } from "./evict";
import { awaitHealthy, type Before } from "./health";
import { activateStagedFiles, installService, stageBinaryAndConfig, syncBundle } from "./install";
import { provideKernelModules } from "./kernel-modules";
import { KubeNodes } from "./kube-nodes";
import { Member } from "./member";
import { planFilesForStart } from "./member-files";
import { applyFiles, changeFiles, stageFiles } from "./placed-files";
import { provideEarly } from "./provide-needs";
import { sendBinaryAhead } from "./send-ahead";
import type { K0sMark, Survey } from "./survey";

const TOKEN_GRACE_SECONDS = 300;
const RECOVERY_SECONDS = 30;

/** What is known of the member from before this join. */
interface Past extends Before {
  /** A refresh found its k0s running, and its API server not answering. */
  readonly stalled?: boolean;
}

/** Makes a machine a working member of its cluster, from whatever state it is in. It disturbs no healthy member. */
export class Join {
  readonly member: Member;
  private controllers: readonly Sighting[] = [];
  private sentAhead: Promise<void> | undefined;

  constructor(
    private readonly context: Context,
    private readonly inputs: K0sNodeInputs,
    /** Whether the state has this member as part of a working cluster. */
    private readonly joinedBefore: boolean,
    private readonly plane = new ControlPlane(context, inputs),
  ) {
    this.member = Member.of(context, inputs);
  }

  async run(first: Survey, nonce: string, past: Past = {}): Promise<void> {
    const { member, inputs, plane } = this;
    const seen = await this.awaitInterruptedJoin(first);
    const ours = member.owns(seen) ? seen.mark : undefined;
    const fresh = {
      ...member.newMark(inputs.nodeName ?? seen.hostname),
      provisional: this.joinedBefore ? undefined : true,
    };
    let mark = await member.saveMark({ ...(ours ?? fresh), nonce });
    if (inputs.role === "controller") {
      this.controllers = await surveyAll(plane.controllers);
      await plane.startStoppedControllers(this.controllers);
      if (past.stalled && seen.active) await this.restartUnlessServing();
    }
    if (seen.hasData && !(await this.hasObsoleteData(seen))) {
      // The rollout finishes a restart that it began, and is the first to touch an adopted member.
      if (mark.joined && !mark.service && seen.role) return member.start();
      mark = await this.startWithExistingData(seen, mark);
    } else mark = await this.installAndJoin(seen, mark);

    try {
      mark = await awaitHealthy(member, plane, inputs, mark, past);
    } catch (error) {
      await this.revokeJoinToken(mark, "once").catch(() => undefined);
      throw error;
    }
    await this.revokeJoinToken(mark, "until it works");
    if (!mark.joined) {
      // Only the service of a controller that started the cluster names no token file yet.
      if (inputs.role === "worker") await member.writeFile(K0S_TOKEN, spentToken(inputs.role));
      else await installService(member, inputs, seen, mark, spentToken(inputs.role));
      mark = { ...mark, joined: true, service: serviceDigest(inputs), workloads: inputs.workloads };
    }
    await member.saveMark({ ...mark, tokenId: undefined });
    const { sentAhead } = this;
    if (sentAhead) await this.context.step("copy k0s to the other members", () => sentAhead);
  }

  /** A join that an interrupted run began goes on by itself. Wiping a controller halfway could cost etcd's quorum. */
  private async awaitInterruptedJoin(seen: Survey): Promise<Survey> {
    if (seen.hasData || !seen.active || !seen.mark?.tokenId) return seen;
    const joined = async (): Promise<Survey | false> => this.member.survey().then((now) => now.hasData && now);
    return this.member.waitFor("the join to finish", 60, joined).catch(() => seen);
  }

  /** It may only have lacked the others, which have just been started. */
  private restartUnlessServing(): Promise<void> {
    const { member, plane } = this;
    return this.context.step(`restart k0s on ${member.name}`, async () => {
      const seconds = Math.min(plane.timeoutSeconds, RECOVERY_SECONDS);
      if (await member.waitFor("its API server", seconds, () => member.serves()).catch(() => false)) return;
      // With none serving, the others may be as stuck, and alone it would find no quorum.
      const othersServe = await plane.readyController().then(Boolean, () => false);
      const active = this.controllers.filter(
        (each) => each.seen?.active && each.seen.hasData && each.member.owns(each.seen),
      );
      const stuck = othersServe ? [member] : active.map((each) => each.member);
      await Promise.all(stuck.map((each) => each.stop().then(() => each.start())));
    });
  }

  /** Whether its data is of no more use: it was evicted meanwhile, or the cluster came back from another's backup. */
  private async hasObsoleteData(seen: Survey): Promise<boolean> {
    const { member, plane, inputs } = this;
    if (inputs.role === "worker") {
      const { authority } = await plane.retryOnController("a ready controller", (controller) => controller.survey());
      return seen.authority !== undefined && seen.authority !== authority;
    }
    if (!this.controllers.some((other) => other.member.name !== member.name && other.seen?.hasData)) return false;
    const members = await plane.etcdMembers();
    return members.every(({ name, address }) => address !== member.facts.address && name !== seen.hostname);
  }

  /** Starts a member that has its data. */
  private startWithExistingData(seen: Survey, mark: K0sMark): Promise<K0sMark> {
    const { member, inputs } = this;
    return this.context.step(`start k0s on ${member.name}`, async () => {
      if (!mark.joined || !seen.role || !seen.version) {
        // Its service or binary is gone, or it has never been healthy and the settings may have been corrected since.
        const prepared = await stageBinaryAndConfig(member, inputs, seen);
        const files = await planFilesForStart(member, inputs, seen, prepared.version);
        await stageFiles(member, files);
        await member.stop();
        mark = await activateStagedFiles(member, prepared, { ...mark, joined: false });
        await applyFiles(member, files);
        await installService(member, inputs, seen, mark, spentToken(inputs.role));
      } else if (mark.workloads && seen.active) {
        // A kubelet registers its node, and reads where the API is, only when it starts.
        const adrift = wantedApiServer(inputs, seen).moved || !(await new KubeNodes(this.plane).get(mark.nodeName));
        if (adrift) await member.stop();
      }
      await pointAtMovedApiServer(member, inputs, seen);
      await member.start();
      return mark;
    });
  }

  /** Installs k0s afresh, and has it join the cluster or start it. */
  private async installAndJoin(seen: Survey, earlier: K0sMark): Promise<K0sMark> {
    const { context, member, inputs } = this;
    const founds = inputs.role === "controller" && this.mayStartCluster();
    if (inputs.workloads) await provideKernelModules(member, inputs.spec, seen);
    const prepared = await stageBinaryAndConfig(member, inputs, seen);
    const nodeName = inputs.nodeName ?? earlier.nodeName;
    const { nonce, configSha256, tokenId, provisional } = earlier;
    let mark: K0sMark = { ...member.newMark(nodeName, nonce), configSha256, tokenId, provisional };
    if (!sameValue(mark, earlier)) await member.saveMark(mark);
    await context.step(`install k0s on ${member.name}`, async () => {
      if (seen.role) await member.stop();
      mark = await activateStagedFiles(member, prepared, mark);
      if (seen.used) await resetK0s(member, clear(context, [k0sDataOf(member)]));
    });
    if (founds && inputs.restore) {
      const { path } = inputs.restore;
      await context.step(`restore ${path} on ${member.name}`, () => restoreBackup(member, path, prepared.config ?? ""));
    }
    mark = await syncBundle(member, inputs, seen, mark);
    // After the reset and the restore, since a file may belong among k0s's data.
    await changeFiles(member, await planFilesForStart(member, inputs, seen, prepared.version));
    if (inputs.workloads) await provideEarly(member, inputs.needs ?? [], prepared.version);

    return context.step(`${founds ? "start the cluster on" : "join"} ${member.name}`, async () => {
      const token = founds ? undefined : await this.issueJoinToken(mark, prepared.version);
      mark = await member.saveMark({ ...mark, tokenId: token && tokenIdOf(token) });
      await installService(member, inputs, seen, mark, token);
      await member.start();
      if (founds && !inputs.restore && inputs.followers) this.sentAhead = sendBinaryAhead(context, inputs);
      return mark;
    });
  }

  /** A controller starts a cluster only when every controller has answered, and none has any data. */
  private mayStartCluster(): boolean {
    const { cluster, restore } = this.inputs;
    const others = this.controllers.filter(({ member }) => member.name !== this.member.name);
    for (const { member, seen } of others) if (seen) member.refuseForeignK0s(seen);
    if (others.some(({ seen }) => seen?.hasData)) return false;
    const silent = others.find(({ seen }) => !seen);
    if (silent) {
      throw new UserError(
        `${this.member.name} will not start a cluster while controller ${silent.member.name} may hold one: ${silent.silence}`,
      );
    }
    if (this.joinedBefore && !restore) {
      throw new UserError(
        `No controller of cluster ${cluster} has its data any more, and an empty cluster was not started in its place. ` +
          "Run `keelson restore` with a backup. To start afresh, remove the cluster from the stack file, run up, and add it again.",
      );
    }
    return true;
  }

  /** Clears what the cluster remembers of this machine's earlier life, and makes its token. */
  private async issueJoinToken(mark: K0sMark, version: string): Promise<string> {
    const { plane, inputs } = this;
    const refusal = upgradeRefusal(await plane.version(), version);
    if (refusal) throw new UserError(refusal);
    await this.revokeJoinToken(mark, "until it works");
    if (inputs.role === "controller") await evictRebuilt(plane, await surveyAll(plane.controllers));
    if (inputs.workloads) await new KubeNodes(plane).delete(mark.nodeName);
    const args = [
      "token",
      "create",
      `--role=${inputs.role}`,
      `--expiry=${inputs.readyTimeoutSeconds + TOKEN_GRACE_SECONDS}s`,
    ];
    return (await plane.retryOnController("a join token", (controller) => controller.k0s(args))).trim();
  }

  private async revokeJoinToken({ tokenId: id }: K0sMark, how: "once" | "until it works"): Promise<void> {
    if (id === undefined) return;
    const revoke = (controller: Member): Promise<string> => this.plane.inBatch(controller, ["token", "invalidate"], id);
    await (how === "once"
      ? this.plane.tryOnController(revoke)
      : this.plane.retryOnController("the join token to be revoked", revoke));
  }
}
