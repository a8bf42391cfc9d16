import { UserError } from "../../core/errors";
import { isDue } from "../../core/k0s/certificates";
import { markingChanges } from "../../core/k0s/nodes";
import { apiServersOf, serviceDigest } from "../../core/k0s/service";
import { fieldOf } from "../../core/k0s/spec";
import { upgradeRefusal } from "../../core/k0s/versions";
import { sameValue } from "../../core/objects";
import type { K0sRolloutInputs, K0sRolloutOutputs } from "../../core/resources/k0s";
import { restartPending } from "../machines/staged";
import type { Attempt, ResourceType } from "../plugin/resource";
import { ConnectionError } from "../ssh/shell";
import { pointAtMovedApiServer, wantedApiServer } from "./api-server";
import { ControlPlane, hasExpired, surveyAll } from "./control-plane";
import { awaitHealthy } from "./health";
import { hasBinary, syncBundle } from "./install";
import { Member } from "./member";
import { planMemberFiles } from "./member-files";
import { observe } from "./observe";
import { changedPaths } from "./placed-files";
import { rebootInto, Restart, returnToService } from "./restart";
import { whileNoRoll } from "./roll-guard";
import type { K0sMark, Survey } from "./survey";

type Key = keyof K0sRolloutInputs;

const NO_CHANGE: readonly Key[] = [
  "cluster",
  "sources",
  "readyTimeoutSeconds",
  "drainTimeoutSeconds",
  "daemons",
  "needs",
];

/** A member's version, settings and hardware. These resources are chained, so members change one batch at a time. */
export const k0sRollout: ResourceType<K0sRolloutInputs, K0sRolloutOutputs> = {
  outputs: { installedVersion: "plain", apiServer: "plain", renewOn: "plain" },
  laterInputs: ["today"],

  diff({ olds, news }) {
    // Judged by what is installed, so that a version that never arrived can be taken back.
    const refusal = olds.role === "controller" && upgradeRefusal(olds.installedVersion, news.version ?? "");
    if (refusal) throw new UserError(`cluster ${olds.cluster}, controller ${olds.machine}: ${refusal}.`);
    const next = { ...olds, ...news };
    const ignores = [...NO_CHANGE];
    // What a member reaches with no proxy follows from both.
    if (!next.proxy) {
      if (olds.apiServer === "" || apiServersOf(next).includes(olds.apiServer)) ignores.push("controllers");
      if (news.spec && serviceDigest({ ...olds, spec: news.spec }) === serviceDigest(olds)) ignores.push("spec");
    }
    if (!next.running || (olds.renewOn !== undefined && !isDue(olds.renewOn, news.today))) ignores.push("today");
    return { ignores };
  },

  preview: ({ news }) => ({ installedVersion: news.version }),
  create: (inputs, attempt) => converge(inputs, { installedVersion: "", apiServer: "" }, attempt),
  update: converge,
  recover: async () => ({ installedVersion: "", apiServer: "", ready: false }),

  async read(olds, context) {
    const member = Member.of(context, olds);
    const { seen, node } = await observe(member);
    // The member's node resource reports these.
    if (seen instanceof ConnectionError || !seen.mark || !member.owns(seen) || !seen.hasData) return {};
    const installedVersion = seen.runningVersion ?? seen.version ?? olds.installedVersion;
    const relabelled = typeof node === "object" && Object.values(markingChanges(node, olds, olds)).flat().length > 0;
    const edited = await outdatedFiles(member, olds, seen);
    if (edited.length > 0) context.warn(`${member.name}: not as the stack has it: ${edited.join(", ")}.`);
    const drifted = relabelled || edited.length > 0 || seen.mark.cordoned || needsRestart(olds, seen, seen.mark);
    return { installedVersion, renewOn: renewalDate(seen), ...(drifted && { ready: false }) };
  },

  delete: async () => undefined,
};

function renewalDate({ certificates }: Survey): string {
  return certificates?.renewOn ?? "";
}

async function outdatedFiles(member: Member, inputs: K0sRolloutInputs, seen: Survey): Promise<string[]> {
  return changedPaths(await planMemberFiles(member, inputs, seen, seen.version ?? ""));
}

function needsRestart(inputs: K0sRolloutInputs, seen: Survey, mark: K0sMark): boolean {
  return (
    !hasBinary(inputs, seen) ||
    (seen.runningVersion ?? seen.version) !== seen.version ||
    mark.service !== serviceDigest(inputs) ||
    (inputs.role === "controller" && (seen.configSha256 !== mark.configSha256 || isDue(renewalDate(seen))))
  );
}

function converge(
  inputs: K0sRolloutInputs,
  olds: K0sRolloutOutputs,
  attempt: Attempt<K0sRolloutOutputs>,
): Promise<K0sRolloutOutputs> {
  const member = Member.of(attempt, inputs);
  const plane = new ControlPlane(attempt, inputs);
  return attempt.step(`bring ${member.name} up to date`, async () => {
    let reboot = inputs.staged !== undefined && (await restartPending(attempt, inputs.staged));
    if (!inputs.running) {
      if (reboot) await powerOff(member, plane, inputs);
      return olds;
    }
    if (reboot && (await member.trySurvey()) instanceof ConnectionError) {
      await rebootInto(member, inputs); // An interrupted restart left the machine off.
      reboot = false;
    }
    let seen = olds.installedVersion === "" ? await surveyAfterJoin(member) : await member.survey();
    if (hasExpired(seen)) {
      await plane.startStoppedControllers(await surveyAll(plane.controllers));
      await member.waitFor("its API server to be ready", plane.timeoutSeconds, () => member.assertReady());
      seen = await member.survey();
    }
    member.refuseForeignK0s(seen);
    if (!seen.mark || !seen.hasData)
      throw new UserError(`k0s is gone from ${member.name}. Run up with --refresh to repair it`);

    const apiServer = wantedApiServer(inputs, seen);
    let outputs = {
      installedVersion: seen.runningVersion ?? seen.version ?? "",
      apiServer: apiServer.address,
      renewOn: renewalDate(seen),
    };
    attempt.checkpoint(outputs);
    const { provisional, ...recorded } = seen.mark;
    let mark = await syncBundle(member, inputs, seen, provisional ? await member.saveMark(recorded) : recorded);
    // A kubelet behind node-local load balancing reads its kubeconfig's address only to find the others.
    const stranded = apiServer.moved && !fieldOf(inputs.spec, "network.nodeLocalLoadBalancing.enabled");
    if (
      reboot ||
      stranded ||
      needsRestart(inputs, seen, mark) ||
      (await outdatedFiles(member, inputs, seen)).length > 0
    ) {
      const restart = new Restart(member, plane, inputs, mark);
      mark = await whileNoRoll(plane, [inputs.address], () =>
        restart.run(seen, reboot, (installedVersion) =>
          attempt.checkpoint((outputs = { ...outputs, installedVersion })),
        ),
      );
      if (inputs.role === "controller") outputs = { ...outputs, renewOn: renewalDate(await member.survey()) };
    } else {
      await pointAtMovedApiServer(member, inputs, seen);
      if (olds.installedVersion === "" && needsNothingAfterJoin(inputs, mark)) return outputs;
      await member.start();
      mark = await awaitHealthy(member, plane, inputs, mark);
    }
    await returnToService(member, plane, mark);
    return outputs;
  });
}

/** New members take this step in line. One that has just joined runs the k0s that its join verified and recorded. */
async function surveyAfterJoin(member: Member): Promise<Survey> {
  const seen = await member.survey("files");
  const { provisional, joined, version } = seen.mark ?? {};
  return provisional && joined && seen.active ? { ...seen, version, runningVersion: version } : member.survey();
}

/** A member that has just joined needs nothing more, and new workers should not wait in line to learn that. */
function needsNothingAfterJoin({ workloads, labels, taints }: K0sRolloutInputs, mark: K0sMark): boolean {
  return !mark.cordoned && (!workloads || sameValue(mark.markings, { labels, taints }));
}

/** Drains a member before its machine goes off, unless the whole cluster is going with it. */
async function powerOff(member: Member, plane: ControlPlane, inputs: K0sRolloutInputs): Promise<void> {
  const seen = await member.survey().catch(() => undefined);
  if (!seen?.mark || !member.owns(seen) || !inputs.controllers.some(({ running }) => running)) {
    return rebootInto(member, inputs);
  }
  const restart = new Restart(member, plane, inputs, seen.mark);
  await whileNoRoll(plane, [inputs.address], async () => {
    await restart.checkPeersAndDrain(seen);
    await rebootInto(member, inputs);
  });
}
