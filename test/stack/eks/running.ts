import { ACCOUNT, issuerOf } from "../../../testing/aws";
import { TYPES } from "./support";

type Declared = { type: string; name: string; inputs: any };

/** What AWS answers once these resources of the cluster `prod` exist. */
export function runningAs(resources: readonly Declared[]): Record<string, (args: any) => object> {
  const named = (type: string, name: string) => resources.find((each) => each.type === type && each.name === name)!;
  const cluster = named(TYPES.cluster, "prod").inputs;
  return {
    getClusters: () => ({ names: ["prod"] }),
    getCluster: () => ({
      name: "prod",
      version: cluster.version,
      endpoint: "https://prod.eks.example",
      certificateAuthorities: [{ data: "Q0E=" }],
      identities: [{ oidcs: [{ issuer: issuerOf("prod") }] }],
      vpcConfig: {
        vpcId: cluster.vpcId,
        subnetIds: cluster.subnetIds,
        endpointPublicAccess: true,
        publicAccessCidrs: cluster.publicAccessCidrs,
      },
      tags: { "keelson:creator": `arn:aws:iam::${ACCOUNT}:role/ci`, ...cluster.clusterTags },
    }),
    getNodeGroups: () => ({ names: resources.filter(({ type }) => type === TYPES.nodeGroup).map(({ name }) => name) }),
    getNodeGroup({ nodeGroupName }) {
      const { scalingConfig, launchTemplate, ...group } = named(TYPES.nodeGroup, nodeGroupName).inputs;
      return { amiType: "CUSTOM", ...group, scalingConfigs: [scalingConfig], launchTemplates: [launchTemplate] };
    },
    getLaunchTemplate({ id }) {
      const { blockDeviceMappings, metadataOptions, ...rest } = named(TYPES.template, id.replace(/-id$/, "")).inputs;
      return {
        imageId: "",
        userData: "",
        keyName: "",
        latestVersion: 1,
        ...rest,
        metadataOptions: [{ instanceMetadataTags: "", ...metadataOptions }],
        blockDeviceMappings: blockDeviceMappings.map((disk: any) => ({ ...disk, ebs: [{ iops: 0, ...disk.ebs }] })),
      };
    },
  };
}
