import { setTimeout as sleep } from "node:timers/promises";
import { controlPlaneLogGroup } from "../../core/eks/names";
import { messageOf, UserError } from "../../core/errors";
import type { SweeperInputs } from "../../core/resources/eks";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { type AwsCli, awsCli } from "./cli";

const LOG_WATCH_SECONDS = 60;
const PAUSE_MS = 10_000;
/** A log group that is older was not made by the deletion that has just ended. */
const RECENT_MS = 60 * 60_000;

interface LogGroup {
  readonly logGroupName: string;
  readonly creationTime: number;
  readonly retentionInDays?: number;
}

/** Once a cluster is gone, removes the interfaces that its CNI leaked, and the log group that EKS made again. */
export const sweeper: ResourceType<SweeperInputs, object> = {
  outputs: {},
  preview: () => ({}),
  create: async () => ({}),
  read: async () => ({}),
  update: async () => ({}),

  async delete(inputs, context) {
    const { cluster, region, accountId } = inputs;
    // Most deletions leave nothing, so a failure to look must not stop one.
    const warn = (error: unknown): void => {
      context.signal.throwIfAborted();
      context.warn(
        `${cluster}: could not sweep up after it: ${messageOf(error)}. If a security group or subnet will not go, ` +
          `delete the detached network interfaces of ${inputs.securityGroupId}, and run this again.`,
      );
    };
    try {
      const aws = await awsCli(region, inputs, context.signal);
      const { Account } = await aws<{ Account: string }>(["sts", "get-caller-identity"]);
      if (Account !== accountId) throw new UserError(`the AWS CLI is signed in to ${Account}, and not to ${accountId}`);
      if ((await aws<{ clusters: string[] }>(["eks", "list-clusters"])).clusters.includes(cluster)) return;
      await deleteInterfaces(aws, inputs, context).catch(warn);
      await watchLogGroup(aws, cluster, context);
    } catch (error) {
      warn(error);
    }
  },
};

async function deleteInterfaces(aws: AwsCli, inputs: SweeperInputs, context: Context): Promise<void> {
  const filters = [
    { Name: "group-id", Values: [inputs.securityGroupId] },
    { Name: "subnet-id", Values: inputs.subnetIds },
    { Name: "status", Values: ["available"] },
    // The VPC CNI describes each of its own so.
    { Name: "description", Values: ["aws-K8S-*"] },
  ];
  const { NetworkInterfaces: found } = await aws<{ NetworkInterfaces: { NetworkInterfaceId: string }[] }>([
    "ec2",
    "describe-network-interfaces",
    `--filters=${JSON.stringify(filters)}`,
  ]);
  for (const { NetworkInterfaceId: id } of found) {
    await aws(["ec2", "delete-network-interface", `--network-interface-id=${id}`]).catch((error: unknown) => {
      if (!messageOf(error).includes("InvalidNetworkInterfaceID.NotFound")) throw error;
    });
    context.info(`${inputs.cluster}: deleted ${id}, a network interface that the VPC CNI left behind.`);
  }
}

/** EKS delivers its last logs late, and makes the group again for them. Unlike the stack's own, that has no retention. */
async function watchLogGroup(aws: AwsCli, cluster: string, context: Context): Promise<void> {
  const name = controlPlaneLogGroup(cluster);
  const deadline = Date.now() + Number(process.env.KEELSON_LOG_WATCH_SECONDS ?? LOG_WATCH_SECONDS) * 1000;
  const isRemade = ({ logGroupName, retentionInDays, creationTime }: LogGroup): boolean =>
    logGroupName === name && retentionInDays === undefined && Date.now() - creationTime < RECENT_MS;
  for (;;) {
    const listing = ["logs", "describe-log-groups", `--log-group-name-prefix=${name}`];
    if ((await aws<{ logGroups: LogGroup[] }>(listing)).logGroups.some(isRemade)) {
      await aws(["logs", "delete-log-group", `--log-group-name=${name}`]);
      context.info(`${cluster}: deleted ${name}, which EKS had made again.`);
    }
    if (!(Date.now() < deadline)) return;
    context.progress(`${cluster}: watching for EKS to make ${name} again`);
    await sleep(Math.min(PAUSE_MS, deadline - Date.now()), undefined, { signal: context.signal });
  }
}
