/** What EKS refuses of node groups and IP families, and EC2 of endpoints. From their API references and the EKS user guide. */
import { json } from "./eks-gaps";
import { elements, type Message } from "./emulators";
import type { Gap } from "./gaps";
import type { LabAws } from "./index";

const invalid = (message: string) => json({ message }, 400, { "x-amzn-errortype": "InvalidParameterException" });

/** Some of the regions that opened in 2024 or later. */
const NO_EC2_MESSAGES = /^com\.amazonaws\.(ap-southeast-[567]|ap-east-2|mx-central-1)\.ec2messages$/;
const NO_SUCH_SERVICE =
  "<Response><Errors><Error><Code>InvalidServiceName</Code><Message>No such service.</Message></Error></Errors></Response>";

export function nodeGaps(aws: LabAws): Gap {
  const ec2 = (parameters: Record<string, string>) => aws.ministack.query("ec2", parameters);

  async function templateOf({ id, version }: any = {}) {
    const request = { Action: "DescribeLaunchTemplateVersions", LaunchTemplateId: id };
    const xml = id ? await ec2({ ...request, "LaunchTemplateVersion.1": version ?? "$Default" }) : "";
    return { image: elements(xml, "imageId")[0], userData: atob(elements(xml, "userData")[0] ?? "") };
  }

  async function imageProblem(request: any, amiType = "AL2023_x86_64_STANDARD") {
    const { image, userData } = await templateOf(request.launchTemplate);
    if (image) {
      const given = ["version", "releaseVersion", "amiType"].find((key) => request[key] && request[key] !== "CUSTOM");
      return given && `You cannot specify ${given} with an image id in the launch template.`;
    }
    if (amiType === "CUSTOM") return request.launchTemplate && "The launch template must keep an image id.";
    const isMime = /^Content-Type: multipart\/mixed/im.test(userData);
    if (!userData || isMime !== amiType.startsWith("BOTTLEROCKET")) return undefined;
    return `User data must be ${isMime ? "TOML" : "a MIME multipart archive"} for ${amiType}.`;
  }

  /** A subnet with a route to an internet gateway must give its nodes addresses with which to use it. */
  async function subnetProblem(subnets: string[] = []) {
    const tables = (await ec2({ Action: "DescribeRouteTables" })).split("<routeSet>").slice(1);
    for (const id of subnets) {
      if (!tables.some((table) => table.includes(id) && table.includes("<gatewayId>igw-"))) continue;
      const subnet = await ec2({ Action: "DescribeSubnets", "SubnetId.1": id });
      if (elements(subnet, "mapPublicIpOnLaunch")[0] !== "true") return `Ec2SubnetInvalidConfiguration: ${id}`;
    }
    return undefined;
  }

  async function createGroup(path: string, request: any, pass: () => ReturnType<Gap>) {
    const problem = (await imageProblem(request, request.amiType)) ?? (await subnetProblem(request.subnets));
    if (problem) return invalid(problem);
    const answer = await pass();
    const { image } = await templateOf(request.launchTemplate);
    Object.assign(aws.eks.overlays.get(`${path}/${request.nodegroupName}`) ?? {}, {
      nodeRepairConfig: request.nodeRepairConfig,
      ...(image && { amiType: "CUSTOM", releaseVersion: image }),
    });
    return answer;
  }

  /** An update names the labels to add and to remove, and a description lists them all. */
  async function withAllLabels(group: string, message: Message, { labels: changes, ...request }: any) {
    if (!changes) return message;
    const labels = { ...(await aws.describe(group)).nodegroup.labels, ...changes.addOrUpdateLabels };
    for (const key of changes.removeLabels ?? []) delete labels[key];
    return { ...message, body: JSON.stringify({ ...request, labels }) };
  }

  function familyProblem({ kubernetesNetworkConfig: network = {}, resourcesVpcConfig }: any) {
    if (network.ipFamily === "ipv6") return network.serviceIpv4Cidr && "serviceIpv4Cidr is not for ipv6.";
    return resourcesVpcConfig?.publicAccessCidrs?.some((cidr: string) => cidr.includes(":")) && "An IPv6 range.";
  }

  return async (service, message, next) => {
    if (service === "ec2" && NO_EC2_MESSAGES.test(new URLSearchParams(message.body).get("ServiceName") ?? "")) {
      return { status: 400, headers: {}, body: NO_SUCH_SERVICE };
    }
    if (service !== "eks" || message.method !== "POST") return next(message);
    const [path, request] = [message.url.split("?")[0]!, JSON.parse(message.body || "{}")];
    if (path.endsWith("/node-groups")) return createGroup(path, request, () => next(message));
    const [, group, action] = /^(.*\/node-groups\/[^/]+)\/update-(config|version)$/.exec(path) ?? [];
    if (action === "config") return next(await withAllLabels(group!, message, request));
    const problem =
      action === "version"
        ? await imageProblem(request, (await aws.describe(group!)).nodegroup.amiType)
        : path === "/clusters" && familyProblem(request);
    return problem ? invalid(problem) : next(message);
  };
}
