import { adoptionRefusal } from "../../core/eks/adoption/refusal";
import { UserError } from "../../core/errors";
import type { AdoptionInputs, ClusterQuestion, SecretsKey } from "../../core/resources/eks-checks";
import type { PluginFunction, ResourceType } from "../plugin/resource";
import { awsCli } from "./cli";

/**
 * All that is adopted depends on this, so a refusal comes before anything is touched. The state records the adoption,
 * and AWS does not: a cluster that has left one stack is compared afresh by the next.
 */
export const adoption: ResourceType<AdoptionInputs, Record<never, never>> = {
  outputs: {},
  diff({ olds, news }) {
    refuse({ ...news, cluster: news.cluster ?? olds.cluster }, olds);
    return { ignores: ["differences"] };
  },
  preview: ({ news }, olds) => refuse(news, olds),
  create: async (inputs) => refuse(inputs),
  read: async () => ({}),
  update: async (inputs, olds) => refuse(inputs, olds),
  delete: async () => undefined,
};

function refuse(news: Partial<AdoptionInputs>, olds?: AdoptionInputs): Record<never, never> {
  const refusal = adoptionRefusal(news, olds);
  if (refusal) throw new UserError(refusal);
  return {};
}

export const readSecretsKey: PluginFunction<ClusterQuestion, SecretsKey> = async (question, { signal }) => {
  const aws = await awsCli(question.region, question, signal);
  const { cluster } = await aws<{ cluster: { encryptionConfig?: { provider?: SecretsKey }[] } }>([
    "eks",
    "describe-cluster",
    `--name=${question.cluster}`,
  ]);
  return { keyArn: cluster.encryptionConfig?.[0]?.provider?.keyArn };
};
