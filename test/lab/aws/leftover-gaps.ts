/** What AWS sometimes leaves behind a cluster, and the commands of the CLI that find it. */
import { json } from "./eks-gaps";
import { ACCOUNT, type Answer } from "./emulators";
import type { Gap } from "./gaps";
import type { LabAws } from "./index";

/** A network interface, by the names of EC2's filters. */
export type Interface = Record<"group-id" | "subnet-id" | "status" | "description", string>;

export interface Leftovers {
  /** By id. Each holds its security group. */
  readonly interfaces: Map<string, Interface>;
  /** The log groups that EKS makes again, once, when they are deleted. */
  readonly remadeLogGroups: Set<string>;
}

const accounts = new WeakMap<LabAws, Leftovers>();

/** A test adds to these. */
export function leftoversOf(aws: LabAws) {
  if (!accounts.has(aws)) accounts.set(aws, { interfaces: new Map(), remadeLogGroups: new Set() });
  return accounts.get(aws)!;
}

const HELD = {
  status: 400,
  headers: { "content-type": "text/xml" },
  body: "<Response><Errors><Error><Code>DependencyViolation</Code><Message>resource has a dependent object</Message></Error></Errors></Response>",
};

export function leftoverGaps(aws: LabAws): Gap {
  const { interfaces, remadeLogGroups } = leftoversOf(aws);
  const logs = (action: string, body: object) =>
    aws.ministack.json("logs", "POST", "/", body, `Logs_20140328.${action}`);
  const passes = (found: Interface, { Name, Values }: { Name: keyof Interface; Values: string[] }) =>
    Values.some((value) => new RegExp(`^${value.replaceAll("*", ".*")}$`).test(found[Name]));

  const commands: Record<string, (flag: (name: string) => string) => unknown> = {
    "sts get-caller-identity": () => ({ Account: ACCOUNT, Arn: `arn:aws:iam::${ACCOUNT}:role/${aws.deployer.role}` }),
    "eks list-clusters": () => aws.describe("/clusters"),
    "ec2 describe-network-interfaces": (flag) => ({
      NetworkInterfaces: [...interfaces]
        .filter(([, found]) => JSON.parse(flag("filters")).every((filter: any) => passes(found, filter)))
        .map(([NetworkInterfaceId]) => ({ NetworkInterfaceId })),
    }),
    "ec2 delete-network-interface": (flag) => ({ Return: interfaces.delete(flag("network-interface-id")) }),
    "logs describe-log-groups": (flag) =>
      logs("DescribeLogGroups", { logGroupNamePrefix: flag("log-group-name-prefix") }),
    "logs delete-log-group": (flag) => logs("DeleteLogGroup", { logGroupName: flag("log-group-name") }),
  };

  async function command(words: string[]): Promise<Answer | undefined> {
    const flag = (name: string) => words.find((word) => word.startsWith(`--${name}=`))!.slice(name.length + 3);
    const run = commands[words.slice(0, 2).join(" ")];
    return run && json(await run(flag));
  }

  return async (service, message, next) => {
    if (service === "cli") return (await command(message.body.split("\n"))) ?? next(message);
    const query = new URLSearchParams(service === "ec2" ? message.body : "");
    const isHeld = [...interfaces.values()].some((found) => found["group-id"] === query.get("GroupId"));
    if (query.get("Action") === "DeleteSecurityGroup" && isHeld) return HELD;
    const answer = await next(message);
    if (message.headers["x-amz-target"]?.endsWith(".DeleteLogGroup")) {
      const { logGroupName } = JSON.parse(message.body);
      if (remadeLogGroups.delete(logGroupName)) await logs("CreateLogGroup", { logGroupName });
    }
    return answer;
  };
}
