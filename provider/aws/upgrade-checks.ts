import type { V1NodeList, V1PodList } from "@kubernetes/client-node";
import { UserError } from "../../core/errors";
import type { ProbeClusterArgs } from "../../core/resources/eks";
import type * as checks from "../../core/resources/eks-checks";
import { KubernetesClient } from "../kubernetes/client";
import type { PluginFunction } from "../plugin/resource";
import { awsCli } from "./cli";

interface InsightStatus {
  readonly status: string;
  readonly reason?: string;
}

interface EksInsight {
  readonly id: string;
  readonly name: string;
  readonly kubernetesVersion?: string;
  readonly insightStatus: InsightStatus;
  readonly recommendation?: string;
  readonly resources?: readonly { insightStatus?: InsightStatus; kubernetesResourceUri?: string; arn?: string }[];
}

export const readInsights: PluginFunction<checks.ClusterQuestion, checks.Insights> = (question, { signal }) =>
  orFailure(async () => {
    const aws = await awsCli(question.region, question, signal);
    const cluster = `--cluster-name=${question.cluster}`;
    const filter = "--filter=categories=UPGRADE_READINESS";
    const listed = await aws<{ insights: EksInsight[] }>(["eks", "list-insights", cluster, filter]);
    const described = listed.insights
      .filter(({ insightStatus }) => insightStatus.status !== "PASSING")
      .map(({ id }) => aws<{ insight: EksInsight }>(["eks", "describe-insight", cluster, `--id=${id}`]));
    return { insights: (await Promise.all(described)).map(({ insight }) => summaryOf(insight)) };
  });

function summaryOf({ name, kubernetesVersion, insightStatus, recommendation, resources }: EksInsight): checks.Insight {
  const subjects = (resources ?? [])
    .filter((resource) => resource.insightStatus?.status !== "PASSING")
    .flatMap(({ kubernetesResourceUri, arn }) => kubernetesResourceUri ?? arn ?? []);
  return { name, kubernetesVersion, ...insightStatus, recommendation, subjects };
}

export const listAddonVersions: PluginFunction<checks.AddonQuestion, checks.OfferedVersions> = (question, { signal }) =>
  orFailure(async () => {
    const aws = await awsCli(question.region, question, signal);
    const { addons } = await aws<{ addons: { addonVersions: { addonVersion: string }[] }[] }>([
      "eks",
      "describe-addon-versions",
      `--addon-name=${question.addon}`,
      `--kubernetes-version=${question.kubernetesVersion}`,
    ]);
    return { versions: addons.flatMap(({ addonVersions }) => addonVersions.map(({ addonVersion }) => addonVersion)) };
  });

/** Each Fargate pod has a node of its own, which shows its kubelet's version. */
export const listFargatePods: PluginFunction<ProbeClusterArgs, checks.FargatePods> = ({ kubeconfig }, { signal }) =>
  orFailure(async () => {
    const client = new KubernetesClient(kubeconfig, signal);
    const labelled = <List>(path: string, labelSelector: string): Promise<List> =>
      client.request<List>("GET", `${path}?${new URLSearchParams({ labelSelector })}`);
    const nodes = await labelled<V1NodeList>("/api/v1/nodes", "eks.amazonaws.com/compute-type=fargate");
    if (nodes.items.length === 0) return { pods: [] };
    const kubelets = new Map(nodes.items.map((node) => [node.metadata?.name, node.status?.nodeInfo?.kubeletVersion]));
    const { items } = await labelled<V1PodList>("/api/v1/pods", "eks.amazonaws.com/fargate-profile");
    const pods = items.flatMap(({ metadata, spec, status }) => {
      const kubelet = kubelets.get(spec?.nodeName);
      const hasEnded = status?.phase === "Succeeded" || status?.phase === "Failed";
      return kubelet && !hasEnded ? [{ name: `${metadata?.namespace}/${metadata?.name}`, kubelet }] : [];
    });
    return { pods };
  });

/** The program decides what a failure means, since the user may overrule it. */
async function orFailure<Answer>(ask: () => Promise<Answer>): Promise<Answer | { failure: string }> {
  try {
    return await ask();
  } catch (error) {
    if (error instanceof UserError) return { failure: error.message };
    throw error;
  }
}
