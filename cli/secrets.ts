import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { codeOf, UserError } from "../core/errors";
import { isRecord } from "../core/objects";
import type { StackSource } from "../stack/model";

const KEY = "keelson:secrets";
const TIMEOUT_MS = 60_000;

/** A stack file with its secrets readable. Pulumi is asked only if some are encrypted. */
export async function withSecrets(source: StackSource): Promise<StackSource> {
  const written = source.config[KEY];
  const encrypted = isRecord(written) && Object.values(written).some(isRecord);
  const secrets = encrypted ? await decrypt(source) : written;
  return { ...source, config: { ...source.config, [KEY]: secrets }, decryptedKeys: [KEY] };
}

async function decrypt({ root, stack, file = "" }: StackSource): Promise<unknown> {
  const args = ["config", "get", KEY, "--stack", stack, "--config-file", resolve(file), "--non-interactive"];
  const { stdout } = await promisify(execFile)("pulumi", args, { cwd: root, timeout: TIMEOUT_MS }).catch(
    (error: Error & { stderr?: string }) => {
      const cause = codeOf(error) === "ENOENT" ? "pulumi is not on PATH" : error.stderr?.trim() || "no answer in time";
      throw new UserError(`This needs the stack's secrets, which Pulumi could not decrypt: ${cause}`);
    },
  );
  return JSON.parse(stdout);
}
