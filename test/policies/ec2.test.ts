import { describeRule, resource, UNKNOWN } from "./support";

const template = (inputs: object) => resource("aws:ec2/launchTemplate:LaunchTemplate", inputs);
const instance = (inputs: object) => resource("aws:ec2/instance:Instance", inputs);
const nodeGroup = (inputs: object) => resource("aws:eks/nodeGroup:NodeGroup", inputs);
const nodeClass = (spec: object) => resource("kubernetes:karpenter.k8s.aws/v1:EC2NodeClass", { spec });
const launchTemplate = { id: UNKNOWN };

describeRule("ec2-imdsv2", {
  compliant: {
    tokens: template({ metadataOptions: { httpTokens: "required", httpPutResponseHopLimit: 2 } }),
    "no metadata at all": instance({ metadataOptions: { httpEndpoint: "disabled" } }),
    "what a template decides": [instance({ launchTemplate }), nodeGroup({ launchTemplate, amiType: "AL2_x86_64" })],
  },
  broken: {
    "optional tokens": { stack: nodeClass({ metadataOptions: { httpTokens: "optional" } }), says: /is optional/ },
    "too many hops": {
      stack: template({ metadataOptions: { httpTokens: "required", httpPutResponseHopLimit: 2 } }),
      settings: { maxHops: 1 },
      says: /HopLimit is 2/,
    },
  },
  omitted: {
    "a template's default": { stack: template({}), says: /metadataOptions\.httpTokens is not set/ },
    "an instance's default": { stack: instance({}), says: /httpTokens/ },
    "Amazon Linux 2's default": { stack: nodeGroup({ amiType: "AL2_x86_64" }), says: /launchTemplate is not set/ },
    "Amazon Linux 2023's default": nodeGroup({}),
    "Karpenter's default": nodeClass({}),
  },
});

const storageClass = (provisioner: string, parameters = {}) =>
  resource("kubernetes:storage.k8s.io/v1:StorageClass", { provisioner, parameters });

describeRule("ebs-encrypted", {
  compliant: {
    "a template": template({ blockDeviceMappings: [{ ebs: { encrypted: "true" } }, { virtualName: "ephemeral0" }] }),
    "an instance": instance({ rootBlockDevice: { encrypted: true }, ebsBlockDevices: [{ encrypted: true }] }),
    "storage classes": [storageClass("ebs.csi.aws.com", { encrypted: "true" }), storageClass("rancher.io/local-path")],
  },
  broken: {
    "false as text": {
      stack: template({ blockDeviceMappings: [{ ebs: { encrypted: "false" } }] }),
      says: /blockDeviceMappings\[0\]\.ebs\.encrypted is false/,
    },
    "a second disk": { stack: instance({ launchTemplate, ebsBlockDevices: [{ encrypted: false }] }), says: /ebsBlock/ },
    "Karpenter's disk": { stack: nodeClass({ blockDeviceMappings: [{ ebs: { encrypted: false } }] }), says: /spec/ },
  },
  omitted: {
    "a volume": { stack: resource("aws:ebs/volume:Volume"), says: /encrypted is not set/ },
    "a root disk": { stack: instance({}), says: /rootBlockDevice\.encrypted/ },
    "a template with no disks": { stack: template({}), says: /blockDeviceMappings is not set/ },
    "a group with no template": { stack: nodeGroup({}), says: /launchTemplate/ },
    "an EBS storage class": { stack: storageClass("ebs.csi.aws.com"), says: /parameters\.encrypted/ },
    "Karpenter's default": nodeClass({}),
  },
});

const tcp = (fromPort: number, toPort: number, cidr = "0.0.0.0/0") => ({
  protocol: "tcp",
  fromPort,
  toPort,
  cidrBlocks: [cidr],
});
const group = (...ingress: object[]) => resource("aws:ec2/securityGroup:SecurityGroup", { ingress });
const oldRule = (type: string) => resource("aws:ec2/securityGroupRule:SecurityGroupRule", { type, ...tcp(22, 22) });
const rule = (inputs: object) => resource("aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule", inputs);

describeRule("no-ssh-from-anywhere", {
  compliant: {
    "other ports, protocols and sources": group(
      tcp(23, 443),
      { ...tcp(22, 22), protocol: "udp" },
      tcp(22, 22, "10.0.0.0/8"),
    ),
    "private IPv6": rule({ ipProtocol: "-1", cidrIpv6: "fc00::/7" }),
    egress: oldRule("egress"),
    "remote access from a group": nodeGroup({ remoteAccess: { ec2SshKey: "k", sourceSecurityGroupIds: [UNKNOWN] } }),
  },
  broken: {
    "a range of ports": { stack: group(tcp(443, 443), tcp(0, 1024)), says: /ingress\[1\]\.cidrBlocks\[0\] admits SSH/ },
    "every protocol, whose ports are 0": { stack: group({ ...tcp(0, 0), protocol: "-1" }), says: /admits SSH/ },
    "a separate rule": { stack: oldRule("ingress"), says: /admits SSH/ },
    "IPv6, and TCP by number": {
      stack: rule({ ipProtocol: "6", fromPort: 22, toPort: 22, cidrIpv6: "::/0" }),
      says: /::/,
    },
  },
  omitted: {
    "no ports": { stack: rule({ ipProtocol: "-1", cidrIpv4: "0.0.0.0/0" }), says: /cidrIpv4/ },
    "remote access with no source": { stack: nodeGroup({ remoteAccess: { ec2SshKey: "k" } }), says: /opens port 22/ },
    "no rules": resource("aws:ec2/securityGroup:SecurityGroup"),
  },
});

const settings = { tags: ["owner", "team"] };
const withDefaults = resource("pulumi:providers:aws", { defaultTags: JSON.stringify({ tags: { team: "a" } }) });

describeRule("aws-required-tags", {
  compliant: {
    "tags of its own": { stack: instance({ tags: { owner: "a", team: "b" } }), settings },
    "the provider's": { stack: { ...instance({ tags: { owner: "a" } }), provider: withDefaults }, settings },
  },
  broken: {
    "an empty value": { stack: instance({ tags: { owner: "", team: "b" } }), settings, says: /tags lacks owner\./ },
    "any kind that has tags": { stack: resource("aws:sns/topic:Topic", { tags: { a: "b" } }), settings, says: /lacks/ },
  },
  omitted: {
    "no tags": { stack: instance({}), settings, says: /tags: { owner: VALUE, team: VALUE }/ },
    "a kind that takes none": { stack: resource("aws:ec2/route:Route"), settings },
    "no required tags": instance({}),
  },
});
