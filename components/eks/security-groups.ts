import { SecurityGroup } from "@pulumi/aws/ec2";
import { SecurityGroupEgressRule, SecurityGroupIngressRule } from "@pulumi/aws/vpc";
import * as pulumi from "@pulumi/pulumi";
import { DISCOVERY_TAG } from "../../core/eks/names";
import {
  CONTROL_PLANE,
  ruleName,
  sourceOf,
  STANDING_PORTS,
  trafficOf,
  webhookRule,
} from "../../core/eks/nodes/ingress";
import type { NodeRule } from "../../core/eks/nodes/options";
import { checkNodeRules } from "../../core/eks/rules/node-network";
import type { WorkloadPorts } from "../../core/kubernetes/workloads";
import type { Plain } from "../resource";
import type { NodeNetworkSettings } from "./node-settings";
import { enforceOn } from "./outputs";
import type { Tags } from "./types";

export interface EksSecurityGroupsArgs extends Pick<NodeNetworkSettings, "nodeRules" | "ipFamily"> {
  /** A change replaces the groups. */
  readonly vpcId: pulumi.Input<string>;
  /** Addresses other than nodes that may reach the private endpoint. Each names its rule. */
  readonly privateCidrs: Plain<readonly string[]>;
  /** The groups of an adopted cluster, which are read and not made. Only the rules that are asked for are added. @default new ones */
  readonly existing?: Plain<{ readonly controlPlane: string; readonly nodes: string }>;
  /** Set on every resource. A change is made in place. @default {} */
  readonly tags?: Tags;
}

/** One security group for the control plane's interfaces, one for nodes, and a second for nodes with public addresses. */
export class EksSecurityGroups extends pulumi.ComponentResource {
  readonly controlPlane: SecurityGroup;
  readonly nodes: SecurityGroup;
  private publicGroup: SecurityGroup | undefined;
  private readonly rules = new Map<string, pulumi.Resource>();

  constructor(
    private readonly name: string,
    private readonly args: EksSecurityGroupsArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("keelson:eks:SecurityGroups", name, {}, opts);
    const { existing, nodeRules = [] } = args;
    enforceOn(`cluster ${name}`, { nodeRules }, (_, report) => checkNodeRules(nodeRules, report));
    const read = (role: string, id: string): SecurityGroup =>
      SecurityGroup.get(`${name}-${role}`, id, undefined, { parent: this });
    // Load balancer controllers look for exactly one group with the cluster's tag on each node.
    const marks = { [`kubernetes.io/cluster/${name}`]: "owned", [DISCOVERY_TAG]: name };
    this.controlPlane = existing
      ? read("control-plane", existing.controlPlane)
      : this.declareGroup("control-plane", "EKS control plane");
    this.nodes = existing ? read("nodes", existing.nodes) : this.declareGroup("nodes", "EKS nodes", marks);
    if (!existing) this.declareStandingRules();
    for (const from of args.privateCidrs)
      this.declareRule(`api-from-${from}`, this.controlPlane.id, { from, ports: 443 });
    for (const rule of nodeRules) this.admit("nodes", this.nodes.id, rule);
    this.registerOutputs();
  }

  /** The group that public nodes wear besides `nodes`. It is made on first use. */
  publicNodes(): SecurityGroup {
    return (this.publicGroup ??= this.declareGroup("public-nodes", "EKS nodes with public addresses"));
  }

  /** Lets the API server call webhooks on any node, and anyone reach the host ports of public nodes. */
  open({ webhooks = [], public: hostPorts = [] }: WorkloadPorts): pulumi.Resource[] {
    const anywhere = this.args.ipFamily === "ipv6" ? ["0.0.0.0/0", "::/0"] : ["0.0.0.0/0"];
    return [
      ...webhooks
        .filter((port) => !STANDING_PORTS.includes(port))
        .map((port) => this.admit("nodes", this.nodes.id, webhookRule(port))),
      ...hostPorts.flatMap((ports) =>
        anywhere.map((from) => this.admit("public-nodes", this.publicNodes().id, { ...ports, from })),
      ),
    ];
  }

  /** Adds a rule to a group, once. The cluster waits for this component, so a rule that waits for it needs another `parent`. */
  admit(role: string, groupId: pulumi.Input<string>, rule: NodeRule, parent?: pulumi.Resource): pulumi.Resource {
    const key = `${role}-${ruleName(rule)}`;
    const resource = this.rules.get(key) ?? this.declareRule(key, groupId, rule, parent);
    this.rules.set(key, resource);
    return resource;
  }

  private declareStandingRules(): void {
    const { name, args } = this;
    const [controlPlane, nodes, { tags }] = [this.controlPlane.id, this.nodes.id, args];
    const fromNodes = { referencedSecurityGroupId: nodes, tags };
    const https = { ipProtocol: "tcp", fromPort: 443, toPort: 443 };
    const all = { securityGroupId: nodes, ipProtocol: "-1", tags };
    const child = { parent: this };
    new SecurityGroupIngressRule(
      `${name}-api-from-nodes`,
      { securityGroupId: controlPlane, ...https, ...fromNodes },
      child,
    );
    for (const ports of STANDING_PORTS) this.admit("nodes", nodes, { from: CONTROL_PLANE, ports });
    new SecurityGroupIngressRule(`${name}-nodes-from-nodes`, { ...all, ...fromNodes }, child);
    new SecurityGroupEgressRule(`${name}-nodes-out`, { ...all, cidrIpv4: "0.0.0.0/0" }, child);
    if (args.ipFamily === "ipv6")
      new SecurityGroupEgressRule(`${name}-nodes-out-ipv6`, { ...all, cidrIpv6: "::/0" }, child);
  }

  private declareGroup(role: string, description: string, marks?: Tags): SecurityGroup {
    const name = `${this.name}-${role}`;
    const { vpcId, tags } = this.args;
    const group = { vpcId, description, revokeRulesOnDelete: true, tags: { ...tags, ...marks, Name: name } };
    return new SecurityGroup(name, group, { parent: this });
  }

  private declareRule(
    key: string,
    securityGroupId: pulumi.Input<string>,
    rule: NodeRule,
    parent: pulumi.Resource = this,
  ): pulumi.Resource {
    const traffic = { ...trafficOf(rule), ...sourceOf(rule.from, this.controlPlane.id) };
    const args = { securityGroupId, ...traffic, description: rule.description, tags: this.args.tags };
    return new SecurityGroupIngressRule(`${this.name}-${key}`, args, { parent });
  }
}
