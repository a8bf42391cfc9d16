import { describeRule, resource, UNKNOWN } from "./support";

const cluster = (inputs: object) => resource("aws:eks/cluster:Cluster", inputs);
const openTo = (...publicAccessCidrs: string[]) => cluster({ vpcConfig: { publicAccessCidrs } });

describeRule("eks-endpoint-restricted", {
  compliant: {
    "an office's range": openTo("203.0.113.0/24"),
    "a private endpoint": cluster({ vpcConfig: { endpointPublicAccess: false, publicAccessCidrs: ["0.0.0.0/0"] } }),
  },
  broken: {
    "the world": { stack: openTo("203.0.113.0/24", "0.0.0.0/0"), says: /publicAccessCidrs\[1\] is 0\.0\.0\.0\/0/ },
    "the world in halves": { stack: openTo("0.0.0.0/1", "128.0.0.0/1"), says: [/\[0\]/, /\[1\]/] },
    "the world behind an unknown range": { stack: openTo(UNKNOWN, "::/0"), says: /::\/0/ },
    "a range wider than the setting": { stack: openTo("203.0.0.0/16"), settings: { widestPrefix: 24 }, says: /16/ },
  },
  omitted: {
    "no ranges": { stack: cluster({ vpcConfig: {} }), says: /is not set, which means 0\.0\.0\.0\/0/ },
    "an empty list": { stack: openTo(), says: /is not set/ },
  },
});

describeRule("eks-secrets-encrypted", {
  compliant: {
    "a key that is yet to be made": cluster({
      encryptionConfig: { resources: ["secrets"], provider: { keyArn: UNKNOWN } },
    }),
  },
  broken: {
    "a key for nothing": {
      stack: cluster({ encryptionConfig: { resources: [], provider: { keyArn: "arn" } } }),
      says: /encryptionConfig names no key/,
    },
  },
  omitted: { "AWS's own key": { stack: cluster({}), says: /encryptionConfigKeyArn/ } },
});

describeRule("eks-version-supported", {
  compliant: { "the minimum": cluster({ version: "1.35" }), "1.100": cluster({ version: "1.100" }) },
  broken: {
    "1.9": { stack: cluster({ version: "1.9" }), says: /older than 1\.35/ },
    "one below the setting": { stack: cluster({ version: "1.35" }), settings: { minimum: "1.36" }, says: /1\.36/ },
  },
  omitted: { "the newest": cluster({}) },
});

describeRule("eks-logs-enabled", {
  compliant: { "the three logs": cluster({ enabledClusterLogTypes: ["audit", "api", "authenticator"] }) },
  broken: { "too few": { stack: cluster({ enabledClusterLogTypes: ["api"] }), says: /lacks audit, authenticator/ } },
  omitted: { none: { stack: cluster({}), says: /lacks api, audit/ } },
});

const logging = cluster({ name: "prod", enabledClusterLogTypes: ["api"] });
const logGroup = (retentionInDays?: number, name = "/aws/eks/prod/cluster") =>
  resource("aws:cloudwatch/logGroup:LogGroup", { name, retentionInDays });

describeRule("eks-logs-retained", {
  compliant: { "a log group, whichever comes first": [logging, logGroup(30)], "other log groups": logGroup(0, "/app") },
  broken: {
    "a short time": { stack: [logGroup(30), logging], settings: { minimumDays: 90 }, says: /is 30, fewer than 90/ },
    "another cluster's group": { stack: [logGroup(30, "/aws/eks/test/cluster"), logging], says: /has no log group/ },
  },
  omitted: {
    "no retention": { stack: [logGroup(), logging], says: /retentionInDays is not set, so logs never expire/ },
    "no group": { stack: logging, says: /has no log group/ },
  },
});

/** A node group in one subnet, as a first preview shows it or, with `made`, as an update does. */
function network({ made = false, subnet = {}, via = "natGatewayId", inline = false }) {
  const part = (type: string, name: string, inputs: object, sources = {}) =>
    resource(`aws:${type}`, inputs, { name, id: made ? `${name}-1` : undefined, sources });
  const id = (name: string) => (made ? `${name}-1` : UNKNOWN);
  const target = via === "gatewayId" ? "igw" : "nat";
  const route = { [via]: id(target) };
  return [
    part("ec2/internetGateway:InternetGateway", "igw", {}),
    part("ec2/subnet:Subnet", "subnet", subnet),
    part("eks/nodeGroup:NodeGroup", "nodes", { subnetIds: [id("subnet")] }, { subnetIds: ["subnet"] }),
    part("ec2/routeTable:RouteTable", "rtb", { routes: inline ? [route] : undefined }, { routes: [target] }),
    part(
      "ec2/routeTableAssociation:RouteTableAssociation",
      "link",
      { subnetId: id("subnet"), routeTableId: id("rtb") },
      { subnetId: ["subnet"], routeTableId: ["rtb"] },
    ),
    ...(inline
      ? []
      : [
          part(
            "ec2/route:Route",
            "out",
            { routeTableId: id("rtb"), ...route },
            { routeTableId: ["rtb"], [via]: [target] },
          ),
        ]),
  ];
}
const routed = /^nodes: subnetIds holds subnet, which has a route to an internet gateway/;

describeRule("eks-nodes-private", {
  compliant: {
    "a route through NAT": network({ subnet: { mapPublicIpOnLaunch: false } }),
    "subnets outside the stack": resource("aws:eks/nodeGroup:NodeGroup", { subnetIds: ["subnet-9"] }),
  },
  broken: {
    "public addresses": { stack: network({ subnet: { mapPublicIpOnLaunch: true } }), says: /gives instances public/ },
    "a gateway, before any id is known": { stack: network({ via: "gatewayId" }), says: routed },
    "a gateway, by ids": { stack: network({ via: "gatewayId", made: true }), says: routed },
    "a gateway among a table's own routes": { stack: network({ via: "gatewayId", inline: true }), says: routed },
    "a launch template that asks for an address": {
      stack: [
        resource("aws:ec2/launchTemplate:LaunchTemplate", {
          networkInterfaces: [{ associatePublicIpAddress: "true" }],
        }),
        resource(
          "aws:eks/nodeGroup:NodeGroup",
          { launchTemplate: { id: UNKNOWN } },
          { sources: { launchTemplate: ["it"] } },
        ),
      ],
      says: /associatePublicIpAddress/,
    },
    "Karpenter's public addresses": {
      stack: resource("kubernetes:karpenter.k8s.aws/v1:EC2NodeClass", { spec: { associatePublicIPAddress: true } }),
      says: /spec\.associatePublicIPAddress/,
    },
  },
  omitted: { "no mapPublicIpOnLaunch": network({ made: true }) },
});
