import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { AwsLogin } from "../../core/eks/kubeconfig";
import { codeOf, messageOf, UserError } from "../../core/errors";

const TIMEOUT_MS = 60_000;
const MAX_ANSWER_BYTES = 64 * 1024 * 1024;

/** Runs one command of the AWS CLI, such as `["eks", "list-clusters"]`, and parses its answer. */
export type AwsCli = <Answer>(args: readonly string[]) => Promise<Answer>;

interface Assumed {
  readonly Credentials: Readonly<Record<"AccessKeyId" | "SecretAccessKey" | "SessionToken", string>>;
}

/** The AWS CLI in one region, signed in as a cluster's kubeconfig is. */
export async function awsCli(region: string, { profile, roleArn }: AwsLogin, signal: AbortSignal): Promise<AwsCli> {
  const asProfile = runner(region, profile ? [`--profile=${profile}`] : [], {}, signal);
  if (!roleArn) return asProfile;
  const assume = ["sts", "assume-role", `--role-arn=${roleArn}`, "--role-session-name=keelson"];
  const { Credentials: given } = await asProfile<Assumed>(assume);
  const env = {
    AWS_ACCESS_KEY_ID: given.AccessKeyId,
    AWS_SECRET_ACCESS_KEY: given.SecretAccessKey,
    AWS_SESSION_TOKEN: given.SessionToken,
  };
  return runner(region, [], env, signal);
}

function runner(region: string, login: readonly string[], env: NodeJS.ProcessEnv, signal: AbortSignal): AwsCli {
  const options = { env: { ...process.env, ...env }, signal, timeout: TIMEOUT_MS, maxBuffer: MAX_ANSWER_BYTES };
  return async <Answer>(args: readonly string[]): Promise<Answer> => {
    try {
      const all = [...args, `--region=${region}`, "--output=json", ...login];
      return JSON.parse((await promisify(execFile)("aws", all, options)).stdout.trim() || "{}") as Answer;
    } catch (error) {
      const reason =
        codeOf(error) === "ENOENT"
          ? "the aws command is not on PATH"
          : messageOf(error).replace(/^Command failed.*\s*/, "");
      throw new UserError(`aws ${args.slice(0, 2).join(" ")}: ${reason.trim() || "it failed"}`, { cause: error });
    }
  };
}
