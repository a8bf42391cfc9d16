import assert from "node:assert/strict";
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { sweeper } from "../../../provider/aws/sweeper";
import { temporaryFolder } from "../../support/folders";

const LOG_GROUP = "/aws/eks/prod/cluster";
const INPUTS = {
  cluster: "prod",
  region: "eu-west-1",
  accountId: "111122223333",
  securityGroupId: "sg-1",
  subnetIds: ["subnet-1"],
};

describe("the sweeper", () => {
  const folder = temporaryFolder();
  const { PATH } = process.env;
  afterEach(() => {
    process.env.PATH = PATH;
    delete process.env.KEELSON_LOG_WATCH_SECONDS;
  });

  /** Deletes it with an `aws` that gives these answers, by command. One that is text is an error. */
  async function swept(changes: Record<string, object | string>, login = {}) {
    const answers = {
      "assume-role": { Credentials: { AccessKeyId: "ASSUMED", SecretAccessKey: "b", SessionToken: "c" } },
      "get-caller-identity": { Account: INPUTS.accountId },
      "list-clusters": { clusters: ["other"] },
      "describe-network-interfaces": { NetworkInterfaces: [{ NetworkInterfaceId: "eni-1" }] },
      "describe-log-groups": { logGroups: [{ logGroupName: LOG_GROUP, creationTime: Date.now() }] },
      ...changes,
    };
    const cases = Object.entries(answers).map(([command, answer]) =>
      typeof answer === "string"
        ? `${command}) echo '${answer}' >&2; exit 254;;`
        : `${command}) echo '${JSON.stringify(answer)}';;`,
    );
    const log = folder.write("calls", "");
    const script = `#!/bin/sh\necho "$* key=$AWS_ACCESS_KEY_ID" >> "${log}"\ncase $2 in\n${cases.join("\n")}\nesac\n`;
    chmodSync(folder.write("bin/aws", script), 0o755);
    process.env.PATH = [join(folder.path, "bin"), PATH].join(delimiter);
    process.env.KEELSON_LOG_WATCH_SECONDS = "0";
    const warnings: string[] = [];
    const context: any = {
      signal: new AbortController().signal,
      info() {},
      warn: (text: string) => warnings.push(text),
    };
    await sweeper.delete({ ...INPUTS, ...login }, context);
    const calls = readFileSync(log, "utf8").trim().split("\n");
    return { calls, warnings, deleted: calls.flatMap((call) => /delete-\S+ --\S+?=(\S+)/.exec(call)?.[1] ?? []) };
  }

  it("deletes the CNI's detached interfaces in the nodes' group, and the log group that EKS made again", async () => {
    const { calls, deleted, warnings } = await swept({});
    assert.deepEqual([deleted, warnings], [["eni-1", LOG_GROUP], []]);
    assert.match(calls[2]!, /"sg-1".*"available".*"aws-K8S-\*".* --region=eu-west-1/);
  });

  it("keeps a log group that has a retention, is old, or has a longer name", async () => {
    const group = { logGroupName: LOG_GROUP, creationTime: Date.now() };
    for (const other of [{ retentionInDays: 90 }, { creationTime: 1 }, { logGroupName: `${LOG_GROUP}-2` }]) {
      const { deleted } = await swept({ "describe-log-groups": { logGroups: [{ ...group, ...other }] } });
      assert.deepEqual(deleted, ["eni-1"]);
    }
  });

  it("deletes nothing while the cluster exists, or in another account", async () => {
    assert.deepEqual((await swept({ "list-clusters": { clusters: ["prod"] } })).deleted, []);
    const { deleted, warnings } = await swept({ "get-caller-identity": { Account: "999999999999" } });
    assert.deepEqual(deleted, []);
    assert.match(warnings.join(), /signed in to 999999999999, and not to 111122223333/);
  });

  it("warns of a refusal, and goes on", async () => {
    const { deleted, warnings } = await swept({ "describe-network-interfaces": "UnauthorizedOperation" });
    assert.deepEqual(deleted, [LOG_GROUP]);
    assert.match(warnings.join(), /aws ec2 describe-network-interfaces: UnauthorizedOperation.*interfaces of sg-1/);
  });

  it("acts as the stack's role, which it assumes with the stack's profile", async () => {
    const { calls } = await swept({}, { profile: "ops", roleArn: "arn:aws:iam::111122223333:role/deploy" });
    assert.match(calls[0]!, /^sts assume-role --role-arn=\S+role\/deploy .*--profile=ops/);
    for (const call of calls.slice(1)) assert.match(call, /--output=json key=ASSUMED$/);
  });
});
