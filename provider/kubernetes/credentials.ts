import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import * as z from "zod";
import { codeOf, UserError } from "../../core/errors";
import type { KubeContext } from "../../core/kubernetes/kubeconfig";
import { basicAuthorization } from "../http";

export interface Credentials {
  readonly authorization?: string;
  /** A client certificate and its key, as PEM. */
  readonly cert?: string;
  readonly key?: string;
  /** In milliseconds since the epoch. */
  readonly expiresAt: number;
}

const PLUGIN_TIMEOUT_MS = 60_000;

const execCredential = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

/** What a kubeconfig's user presents to the API server. */
export async function credentialsOf(context: KubeContext, signal: AbortSignal): Promise<Credentials> {
  const { user } = context;
  const token = user.tokenFile
    ? (await readFile(user.tokenFile, "utf8")).trim()
    : (user.token ?? user["auth-provider"]?.config?.["id-token"]);
  if (user.exec && !token) return runPlugin(user.exec, context, signal);
  const basic = user.username && basicAuthorization(user.username, user.password ?? "");
  return {
    authorization: token ? `Bearer ${token}` : basic,
    cert: fromBase64(user["client-certificate-data"]),
    key: fromBase64(user["client-key-data"]),
    expiresAt: Infinity,
  };
}

export function fromBase64(data: string | undefined): string | undefined {
  return data ? Buffer.from(data, "base64").toString() : undefined;
}

async function runPlugin(
  { apiVersion, command, args, env, provideClusterInfo }: NonNullable<KubeContext["user"]["exec"]>,
  { cluster }: KubeContext,
  signal: AbortSignal,
): Promise<Credentials> {
  const spec = { interactive: false, ...(provideClusterInfo && { cluster }) };
  const environment = {
    ...process.env,
    ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }),
  };
  const running = promisify(execFile)(command, args ?? [], { env: environment, timeout: PLUGIN_TIMEOUT_MS, signal });
  running.child.stdin?.end();
  const { stdout } = await running.catch((error: Error & { stderr?: string; killed?: boolean }) => {
    const failure = error.killed ? "gave no answer in time" : `failed: ${error.stderr?.trim() || codeOf(error)}`;
    throw new UserError(
      `the kubeconfig's command \`${command}\` ${codeOf(error) === "ENOENT" ? "is not installed" : failure}`,
    );
  });
  try {
    const { status } = execCredential.parse(JSON.parse(stdout));
    return {
      authorization: status.token && `Bearer ${status.token}`,
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      expiresAt: Date.parse(status.expirationTimestamp ?? "") || Infinity,
    };
  } catch {
    throw new UserError(`the kubeconfig's command \`${command}\` did not print an ExecCredential`);
  }
}
