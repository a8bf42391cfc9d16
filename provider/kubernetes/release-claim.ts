import { UserError } from "../../core/errors";
import { describeOwner } from "../../core/owner-mark";
import type { ReleaseClaimInputs, ReleaseClaimOutputs } from "../../core/resources/kubernetes";
import type { Context } from "../plugin/context";
import type { Attempt, ResourceType } from "../plugin/resource";
import { clientOf, isOwnMark, ownerAnnotation, ownerOf, unlessGone } from "./cluster";
import { upgradeDefinitions } from "./definitions";
import { handBack, lastRevision, type Revision } from "./helm-record";
import { markerName, markerPath, repairRelease, settledRepair, standingOf } from "./release-recovery";

const CLAIMED = { waitsForJobs: true } as const;

/** Comes before a Helm release: it makes sure that the name is ours, upgrades the chart's CRDs, and repairs Helm's record. */
export const releaseClaim: ResourceType<ReleaseClaimInputs, ReleaseClaimOutputs> = {
  outputs: { waitsForJobs: "plain" },
  laterInputs: ["settings"],
  diff: (change) => ({
    replaces: ["name", "namespace"],
    ignores: change.olds.waitsForJobs ? ["settings", ...settledRepair(change)] : settledRepair(change),
  }),
  preview: () => CLAIMED,
  create: (inputs, attempt) => claim(inputs, false, attempt),
  update: (inputs, olds, attempt) => claim(inputs, olds.cluster === inputs.cluster, attempt),

  read: (olds, context) =>
    unlessGone(async () => {
      const marker = await clientOf(context).get(markerPath(olds));
      if (ownerOf(marker?.metadata)?.deployment === olds.deployment) return {};
      return (await lastRevision(clientOf(context), olds)) ? { ready: false } : "absent";
    }),

  async delete(olds, context) {
    await unlessGone(async () => {
      const client = clientOf(context);
      const { marker, last: left } = (await standingOf(olds, context)) ?? {};
      if (!marker) return;
      if (left && olds.retain) return keepRetained(olds, left, context);
      if (left) {
        await handBack(client, left);
        const command = `helm uninstall ${olds.name} --namespace ${olds.namespace}`;
        context.warn(
          `The release ${olds.name} is still installed, as Pulumi had no record of it. To remove it: ${command}`,
        );
      }
      await client.delete(markerPath(olds), marker.metadata);
    });
  },
};

/** The marker stays, so that the stack can take the release up again. */
async function keepRetained(release: ReleaseClaimInputs, last: Revision, context: Context): Promise<void> {
  const client = clientOf(context);
  await handBack(client, last);
  await client.merge(markerPath(release), { data: { recorded: "false" } });
  const { name, namespace } = release;
  context.warn(
    `The release ${name} was kept in namespace ${namespace}, since uninstalling it erases its data. ` +
      `To erase it, lift its own guard as docs/clusters.md says, and run: helm uninstall ${name} --namespace ${namespace}`,
  );
}

async function claim(
  inputs: ReleaseClaimInputs,
  claimedBefore: boolean,
  attempt: Attempt<ReleaseClaimOutputs>,
): Promise<ReleaseClaimOutputs> {
  const { name, namespace, deployment, adopt } = inputs;
  const client = clientOf(attempt);
  const owner = ownerOf((await client.get(markerPath(inputs)))?.metadata);
  // A marker that says that Pulumi has recorded the release is wrong once the state is lost.
  if (owner?.deployment !== deployment || attempt.memory.recovery) {
    const mayTake = adopt || isOwnMark(attempt, owner, deployment) || (claimedBefore && !owner);
    if (!mayTake && (await lastRevision(client, inputs))) {
      throw new UserError(
        `The Helm release ${name} already exists in namespace ${namespace}, and ${describeOwner(owner)}. ` +
          "Set `adopt: true` to take it over, or give ours another `releaseName`.",
      );
    }
    attempt.checkpoint(CLAIMED);
    const metadata = { name: markerName(name), namespace, annotations: ownerAnnotation(attempt, name, deployment) };
    await client.apply(markerPath(inputs), {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata,
      data: { recorded: "false" },
    });
  }
  await upgradeDefinitions(inputs, attempt);
  await repairRelease(inputs, attempt);
  return CLAIMED;
}
