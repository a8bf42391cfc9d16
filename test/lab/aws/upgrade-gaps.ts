/** Insights, the versions of add-ons, and EKS's refusal of versions that do not go together. From its API reference. */
import { json } from "./eks-gaps";
import { type Answer, type Message, signed } from "./emulators";
import type { Gap } from "./gaps";
import type { LabAws } from "./index";

const invalid = (message: string) => json({ message }, 400, { "x-amzn-errortype": "InvalidParameterException" });

/** The path of each command of the CLI that the checks run. */
const COMMANDS: Record<string, (flag: (name: string) => string) => string> = {
  "eks describe-cluster": (flag) => `GET /clusters/${flag("name")}`,
  "eks list-insights": (flag) => `POST /clusters/${flag("cluster-name")}/insights`,
  "eks describe-insight": (flag) => `GET /clusters/${flag("cluster-name")}/insights/${flag("id")}`,
  "eks describe-addon-versions": (flag) =>
    `GET /addons/supported-versions?addonName=${flag("addon-name")}&kubernetesVersion=${flag("kubernetes-version")}`,
};

export function upgradeGaps(aws: LabAws): Gap {
  const offered = (version: string) =>
    Array.from(
      { length: aws.eks.addonRelease },
      (_, index) => `v${version}.${aws.eks.addonRelease - index}-eksbuild.1`,
    );

  function command({ body }: Message) {
    const words = body.split("\n");
    const flag = (name: string) => words.find((word) => word.startsWith(`--${name}=`))!.slice(name.length + 3);
    const [method, url] = COMMANDS[words.slice(0, 2).join(" ")]?.(flag).split(" ") ?? [];
    return method && url ? aws.call("eks", { method, url, headers: signed("eks"), body: "" }) : undefined;
  }

  async function eks({ method, url, body }: Message): Promise<Answer | undefined> {
    const { pathname, searchParams } = new URL(url, "http://eks");
    const [, root, cluster, kind, id] = pathname.split("/");
    if (root === "addons" && cluster === "supported-versions") {
      const [addonName, clusterVersion] = [searchParams.get("addonName"), searchParams.get("kubernetesVersion")!];
      const addonVersions = offered(clusterVersion).map((addonVersion, index) => ({
        addonVersion,
        compatibilities: [{ clusterVersion, defaultVersion: index === 0 }],
      }));
      return json({ addons: [{ addonName, addonVersions }] });
    }
    if (kind === "insights" && id) return json({ insight: aws.insights.find((insight) => insight.id === id) });
    if (kind === "insights") {
      return json({ insights: aws.insights.map(({ recommendation, resources, ...summary }) => summary) });
    }
    const { addonVersion, releaseVersion } = method === "POST" && body ? JSON.parse(body) : ({} as any);
    if (!addonVersion && !/-20\d{6}$/.test(releaseVersion)) return undefined;
    const { version } = (await aws.describe(`/clusters/${cluster}`)).cluster;
    if (addonVersion && !offered(version).includes(addonVersion))
      return invalid("Addon version specified is not supported");
    if (releaseVersion && !releaseVersion.startsWith(`${JSON.parse(body).version ?? version}.`)) {
      return invalid(`Requested release version ${releaseVersion} is not valid for kubernetes version ${version}.`);
    }
    return undefined;
  }

  return async (service, message, next) =>
    (await (service === "cli" ? command(message) : service === "eks" ? eks(message) : undefined)) ?? next(message);
}
