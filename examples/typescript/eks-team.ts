// A platform team's cluster: the twin of ../eks-team.yaml.
// It needs a region: pulumi config set aws:region eu-west-1
import { Deployment } from "keelson";
import { createEks } from "keelson/eks";

const arena = { image: "us-docker.pkg.dev/agones-images/examples/simple-game-server:0.39", port: 7654, replicas: 2 };

export default async function program(): Promise<object> {
  const { access } = await createEks("prod", {
    deployment: new Deployment("keelson"),
    version: "1.35",
    vpc: { cidr: "10.20.0.0/16", zones: 3 },
    endpoint: { publicCidrs: ["203.0.113.0/24"] },
    admins: ["arn:aws:iam::111122223333:role/platform"],
    access: [{ principal: "arn:aws:iam::111122223333:role/oncall", groups: ["oncall"] }],
    nodeRules: [{ from: "10.50.0.0/16", ports: "30000-32767", protocol: "tcp" }],
    nodeGroups: {
      general: { instanceTypes: ["m7i.large"], min: 3, max: 10, os: "bottlerocket", repair: true },
      gpu: {
        instanceTypes: ["g6.xlarge"],
        min: 0,
        max: 4,
        zones: ["eu-west-1a"],
        policyArns: ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"],
        kubelet: { maxPods: 40 },
      },
    },
    coreAddons: { "aws-efs-csi-driver": {}, "snapshot-controller": {} },
    addons: { "aws-load-balancer-controller": {}, agones: { fleets: { arena } } },
    overrides: [{ type: "aws:eks/nodeGroup:NodeGroup", set: { updateConfig: { maxUnavailablePercentage: 50 } } }],
  });
  return { kubeconfig: access.kubeconfig };
}
