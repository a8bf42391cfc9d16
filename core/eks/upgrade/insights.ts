import type { Insight, Insights } from "../../resources/eks-checks";
import { minorOf } from "../live";
import { blocker, type Finding, someOf, type VersionStep, warning } from "./findings";

/** An error blocks the version that it is about. EKS marks what concerns later versions as a warning. */
export function insightFindings(cluster: string, { to }: VersionStep, { insights = [], failure }: Insights): Finding[] {
  if (failure !== undefined) {
    const fix =
      "Allow eks:ListInsights and eks:DescribeInsight, and see that the AWS CLI is installed and signed in to this account.";
    return [blocker(`EKS's upgrade insights could not be read. ${fix} The cause: ${failure}`)];
  }
  const refresh = `EKS looks again once a day, or on \`aws eks start-insights-refresh --cluster-name ${cluster}\`.`;
  return insights.map((insight) => {
    const isDue = minorOf(insight.kubernetesVersion ?? to) <= minorOf(to);
    return insight.status === "ERROR" && isDue ? blocker(`${textOf(insight)} ${refresh}`) : warning(textOf(insight));
  });
}

function textOf({ name, status, reason, recommendation, subjects }: Insight): string {
  const found = subjects.length > 0 ? `Found: ${someOf(subjects)}.` : undefined;
  return [`EKS's insight "${name}" has the status ${status}.`, reason, found, recommendation].filter(Boolean).join(" ");
}
