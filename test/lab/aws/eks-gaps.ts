/** What EKS does and neither emulator does, written from the EKS API reference. The rest goes to the emulators. */
import { randomBytes, randomUUID } from "node:crypto";
import { type Answer, elements, type Emulator, type Message, REGION } from "./emulators";

export const json = (value: unknown, status = 200, headers = {}): Answer => ({
  status,
  headers: { "content-type": "application/json", ...headers },
  body: JSON.stringify(value),
});
const refusal = (type: string, message: string) => json({ message }, 409, { "x-amzn-errortype": type });
const updated = () => json({ update: { id: randomUUID(), status: "Successful" } });

export interface EksSurroundings {
  /** The ARN of the role that is calling. */
  caller(): string;
  endpointOf(cluster: string): Promise<{ endpoint: string; certificateAuthority: { data: string } }>;
}

export class EksGaps {
  /** The minor part of every add-on's default version. A test raises it, as AWS does from time to time. */
  addonRelease = 1;
  /** Fields to lay over ministack's description of a cluster or node group, by its path. */
  readonly overlays = new Map<string, any>();

  constructor(
    private readonly ministack: Emulator,
    private readonly moto: Emulator,
    private readonly surroundings: EksSurroundings,
  ) {}

  async answer(message: Message): Promise<Answer> {
    const { pathname: path, searchParams } = new URL(message.url, "http://eks");
    const body = message.body ? JSON.parse(message.body) : {};
    const route = `${message.method} ${path.replace(/(clusters|node-groups|addons|access-entries|updates)\/(?!supported)[^/]+/g, "$1/*")}`;
    const owner = path.replace(/\/(update-config|update-version|updates)$/, "");
    if (path.includes("/fargate-profiles")) return this.moto.send(message);
    if (route.endsWith("/updates/*")) return updated();
    switch (route) {
      case "GET /addons/supported-versions":
        return this.addonVersions(searchParams.get("addonName")!, searchParams.get("kubernetesVersion")!);
      case "POST /clusters":
        return this.createCluster(message, body);
      case "DELETE /clusters/*":
        return this.deleteCluster(message, path);
      case "POST /clusters/*/node-groups":
        this.overlays.set(`${path}/${body.nodegroupName}`, {
          launchTemplate: body.launchTemplate,
          updateConfig: body.updateConfig,
          nodeRepairConfig: body.nodeRepairConfig,
        });
        return this.ministack.send(message);
      case "GET /clusters/*":
      case "GET /clusters/*/access-entries/*":
      case "GET /clusters/*/addons/*":
      case "GET /clusters/*/node-groups/*":
        return this.describe(message, path);
      case "POST /clusters/*/updates":
      case "POST /clusters/*/update-config":
      case "POST /clusters/*/node-groups/*/update-config":
      case "POST /clusters/*/node-groups/*/update-version":
        return this.update(owner, body);
      default:
        return this.ministack.send(message);
    }
  }

  private addonVersions(addonName: string, clusterVersion: string) {
    const addonVersion = `v${clusterVersion}.${this.addonRelease}-eksbuild.1`;
    const compatibilities = [{ clusterVersion, defaultVersion: true }];
    return json({ addons: [{ addonName, addonVersions: [{ addonVersion, compatibilities }] }] });
  }

  private async createCluster(message: Message, request: any) {
    const answer = await this.ministack.send(message);
    if (answer.status >= 300) return answer;
    const path = `/clusters/${request.name}`;
    const subnets = { Action: "DescribeSubnets", "SubnetId.1": request.resourcesVpcConfig.subnetIds[0] };
    const vpcId = elements(await this.ministack.query("ec2", subnets), "vpcId")[0]!;
    const group = {
      Action: "CreateSecurityGroup",
      VpcId: vpcId,
      GroupName: `eks-${request.name}`,
      GroupDescription: "EKS",
    };
    const clusterSecurityGroupId = elements(await this.ministack.query("ec2", group), "groupId")[0];
    const issuer = `https://oidc.eks.${REGION}.amazonaws.com/id/${randomBytes(16).toString("hex").toUpperCase()}`;
    this.overlays.set(path, {
      ...(await this.surroundings.endpointOf(request.name)),
      identity: { oidc: { issuer } },
      deletionProtection: request.deletionProtection,
      computeConfig: request.computeConfig,
      storageConfig: request.storageConfig,
      upgradePolicy: request.upgradePolicy,
      kubernetesNetworkConfig: {
        ...JSON.parse(answer.body).cluster.kubernetesNetworkConfig,
        ...request.kubernetesNetworkConfig,
      },
      resourcesVpcConfig: { ...JSON.parse(answer.body).cluster.resourcesVpcConfig, vpcId, clusterSecurityGroupId },
    });
    await this.moto.send(message);
    if (request.accessConfig.bootstrapClusterCreatorAdminPermissions) await this.admitCreator(path);
    return answer;
  }

  private async admitCreator(path: string) {
    const principalArn = this.surroundings.caller();
    await this.ministack.json("eks", "POST", `${path}/access-entries`, { principalArn });
    await this.ministack.json(
      "eks",
      "POST",
      `${path}/access-entries/${encodeURIComponent(principalArn)}/access-policies`,
      {
        policyArn: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy",
        accessScope: { type: "cluster" },
      },
    );
  }

  private async deleteCluster(message: Message, path: string) {
    const { deletionProtection, resourcesVpcConfig } = this.overlays.get(path);
    const { nodegroups } = await this.ministack.json("eks", "GET", `${path}/node-groups`);
    const { fargateProfileNames } = await this.moto.json("eks", "GET", `${path}/fargate-profiles`);
    if (deletionProtection) return refusal("InvalidRequestException", "Deletion protection is on.");
    if (nodegroups.length || fargateProfileNames.length) return refusal("InvalidRequestException", "It has compute.");
    await this.ministack.query("ec2", {
      Action: "DeleteSecurityGroup",
      GroupId: resourcesVpcConfig.clusterSecurityGroupId,
    });
    this.overlays.delete(path);
    await this.moto.send(message);
    return this.ministack.send(message);
  }

  private async describe(message: Message, path: string) {
    const answer = await this.ministack.send(message);
    if (answer.status >= 300) return answer;
    const [kind, description] = Object.entries<any>(JSON.parse(answer.body))[0]!;
    const arn = description.arn ?? description[`${kind}Arn`];
    const { tags } = await this.ministack.json("eks", "GET", `/tags/${encodeURIComponent(arn)}`);
    return json({ [kind]: { ...description, tags, ...this.overlays.get(path) } });
  }

  private update(path: string, { clientRequestToken, resourcesVpcConfig, kubernetesNetworkConfig, ...changes }: any) {
    const { minSize, desiredSize, maxSize } = changes.scalingConfig ?? {};
    if (desiredSize < minSize || desiredSize > maxSize)
      return refusal("InvalidParameterException", "Size out of bounds.");
    const overlay = Object.assign(this.overlays.get(path), changes);
    if (resourcesVpcConfig) Object.assign(overlay.resourcesVpcConfig, resourcesVpcConfig);
    if (kubernetesNetworkConfig) Object.assign(overlay.kubernetesNetworkConfig, kubernetesNetworkConfig);
    return updated();
  }
}
