import { EventRule, EventTarget } from "@pulumi/aws/cloudwatch";
import { AccessEntry } from "@pulumi/aws/eks";
import { InstanceProfile } from "@pulumi/aws/iam";
import { Queue, QueuePolicy } from "@pulumi/aws/sqs";
import * as pulumi from "@pulumi/pulumi";
import { policyDocument } from "../../core/eks/iam";
import { interruptionQueuePolicy, INTERRUPTIONS } from "../../core/eks/permissions/karpenter";
import type { Plain } from "../resource";
import type { EksControlPlane } from "./control-plane";
import { warnOfUpgradeDrift } from "./node-warnings";
import { after, declareRole, nodeRoleArgs } from "./role";

export interface EksKarpenterArgs {
  /** The control plane that it belongs to. Another one replaces it. */
  readonly controlPlane: Plain<EksControlPlane>;
}

/** What Karpenter needs in AWS: a role that lets its instances join, and a queue that warns it of interruptions. */
export class EksKarpenter extends pulumi.ComponentResource {
  /** For the `karpenter` add-on. Whatever uses one is removed before the resources behind it. */
  readonly facts: Readonly<Record<string, pulumi.Output<string>>>;

  constructor(name: string, { controlPlane }: EksKarpenterArgs, opts?: pulumi.ComponentResourceOptions) {
    super("keelson:eks:Karpenter", name, {}, opts);
    const { clusterName } = controlPlane;
    const { survey, permissionsBoundary, tags } = controlPlane.args;
    warnOfUpgradeDrift(controlPlane, "Karpenter");
    const node = `${name}-karpenter-node`;
    const role = declareRole(node, { ...nodeRoleArgs(survey.account), permissionsBoundary, tags }, this);
    // Karpenter could make the profile itself, but not from a VPC with no route to IAM.
    const profile = new InstanceProfile(node, { role: role.name, tags }, { parent: this });
    const entry = new AccessEntry(
      node,
      { clusterName, principalArn: role.arn, type: "EC2_LINUX", tags },
      { parent: this },
    );
    const queue = this.declareQueue(`${name}-karpenter`, controlPlane);
    this.facts = {
      karpenterNodeRoleArn: role.arn,
      karpenterInstanceProfile: after([entry], profile.name),
      karpenterQueue: queue.name,
      karpenterQueueArn: queue.arn,
    };
    this.registerOutputs();
  }

  private declareQueue(name: string, { clusterName, args: { tags } }: EksControlPlane): Queue {
    const opts = { parent: this };
    const queue = new Queue(name, { messageRetentionSeconds: 300, sqsManagedSseEnabled: true, tags }, opts);
    const ruleArns = Object.entries(INTERRUPTIONS).map(([key, { source, type }]) => {
      const description = pulumi.interpolate`${type}, for Karpenter on ${clusterName}`;
      const eventPattern = JSON.stringify({ source: [source], "detail-type": [type] });
      const rule = new EventRule(`${name}-${key}`, { description, eventPattern, tags }, opts);
      new EventTarget(`${name}-${key}`, { rule: rule.name, targetId: "karpenter", arn: queue.arn }, opts);
      return rule.arn;
    });
    const policy = pulumi
      .all([queue.arn, pulumi.all(ruleArns)])
      .apply(([queueArn, rules]) => policyDocument(interruptionQueuePolicy(queueArn, rules)));
    new QueuePolicy(name, { queueUrl: queue.url, policy }, opts);
    return queue;
  }
}
