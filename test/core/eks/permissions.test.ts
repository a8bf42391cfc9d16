import assert from "node:assert/strict";
import { principalOf } from "../../../core/eks/arns";
import { interruptionQueuePolicy } from "../../../core/eks/permissions/karpenter";
import { loadBalancerControllerPermissions } from "../../../core/eks/permissions/load-balancer-controller";
import * as services from "../../../core/eks/permissions/services";
import { autoscaledSize } from "../../../core/eks/survey";
import { allows, type Request } from "../../support/iam";

const account = { partition: "aws", dnsSuffix: "amazonaws.com", region: "eu-west-1", accountId: "111122223333" };
const verdicts = (policy: readonly object[], ...requests: Request[]) =>
  requests.map((request) => allows(policy, request));

describe("controllers' permissions", () => {
  it("let the load balancer controller delete its own cluster's load balancers only", () => {
    const remove = (cluster?: string): Request => ({
      action: "elasticloadbalancing:DeleteLoadBalancer",
      context: cluster ? { "aws:ResourceTag/elbv2.k8s.aws/cluster": cluster } : {},
    });
    const policy = loadBalancerControllerPermissions(account, "blue");
    assert.deepEqual(verdicts(policy, remove("blue"), remove("green"), remove()), [true, false, false]);
  });

  it("let Cluster Autoscaler resize its own cluster's groups only", () => {
    const resize = (cluster: string) => ({
      action: "autoscaling:SetDesiredCapacity",
      context: { [`aws:ResourceTag/k8s.io/cluster-autoscaler/${cluster}`]: "owned" },
    });
    assert.deepEqual(
      verdicts(services.clusterAutoscalerPermissions(account, "blue"), resize("blue"), resize("green")),
      [true, false],
    );
  });

  it("let ExternalDNS write one zone, and Fluent Bit one log group", () => {
    const change = (zone: string) => ({
      action: "route53:ChangeResourceRecordSets",
      resource: `arn:aws:route53:::hostedzone/${zone}`,
    });
    assert.deepEqual(verdicts(services.externalDnsPermissions(account, "Z1"), change("Z1"), change("Z2")), [
      true,
      false,
    ]);
    const put = (group: string) => ({
      action: "logs:PutLogEvents",
      resource: `arn:aws:logs:eu-west-1:111122223333:log-group:${group}:log-stream:a`,
    });
    assert.deepEqual(verdicts(services.logWriterPermissions(account, "/a"), put("/a"), put("/ab")), [true, false]);
  });

  it("let only the cluster's rules write to Karpenter's queue, and only over TLS", () => {
    const send = (rule: string, secure: string) => ({
      action: "sqs:SendMessage",
      resource: "queue",
      principal: "events.amazonaws.com",
      context: { "aws:SourceArn": rule, "aws:SecureTransport": secure },
    });
    const policy = interruptionQueuePolicy("queue", ["ours"]);
    assert.deepEqual(verdicts(policy, send("ours", "true"), send("theirs", "true"), send("ours", "false")), [
      true,
      false,
      false,
    ]);
  });
});

describe("principalOf", () => {
  it("gives one name to a role, its path and its sessions", () => {
    const forms = [
      "iam::111122223333:role/team/ci",
      "sts::111122223333:assumed-role/ci/run-7",
      "iam::111122223333:role/ci",
    ];
    for (const form of forms) assert.equal(principalOf(`arn:aws:${form}`), "arn:aws:iam::111122223333:role/ci");
    assert.equal(principalOf("arn:aws:iam::111122223333:root"), "arn:aws:iam::111122223333:root");
  });
});

describe("autoscaledSize", () => {
  const live = { min: 3, max: 10, desired: 8 };

  it("leaves the size alone while the bounds stay", () => {
    assert.equal(autoscaledSize({ ...live, desired: 5 }, live).ignore, true);
  });

  it("carries the present size into new bounds", () => {
    const sizeIn = (min: number, max: number) => autoscaledSize({ min, max, desired: min }, live);
    assert.deepEqual(
      [sizeIn(3, 12), sizeIn(9, 12), sizeIn(1, 4)],
      [8, 9, 4].map((desired) => ({ desired, ignore: false })),
    );
  });
});
