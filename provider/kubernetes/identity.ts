import { UserError } from "../../core/errors";
import type { ClusterIdentityInputs, ClusterIdentityOutputs } from "../../core/resources/kubernetes";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import type { Stored } from "./client";
import { clientOf, FORGET_COMMAND, namespacePath, unlessGone } from "./cluster";

/** Remembers which cluster a kubeconfig led to, so that a changed one can never lead the add-ons to another. */
export const clusterIdentity: ResourceType<ClusterIdentityInputs, ClusterIdentityOutputs> = {
  outputs: { uid: "plain" },
  preview: (_proposal, olds) => olds ?? {},
  create: async (_inputs, attempt) => ({ uid: await uidOf(attempt) }),
  read: (olds, context) => unlessGone(async () => ((await uidOf(context)) === olds.uid ? {} : "absent")),

  async update(_inputs, olds, attempt) {
    const uid = await uidOf(attempt);
    if (uid === olds.uid) return { uid };
    throw new UserError(
      `The kubeconfig of ${attempt.config.name} now leads to a different cluster, so nothing was installed. ` +
        "If that is a mistake, correct the kubeconfig. " +
        `If the old cluster is gone, run \`${FORGET_COMMAND}\` and try again. ` +
        "To move between two running clusters, give the new one another name in the stack file.",
    );
  },

  delete: async () => undefined,
};

async function uidOf(context: Context): Promise<string> {
  return (await clientOf(context).request<Stored>("GET", namespacePath("kube-system"))).metadata.uid;
}
