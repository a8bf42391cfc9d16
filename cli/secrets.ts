import { isRecord } from "../core/objects";
import type { StackSource } from "../stack/model";
import { locateStack } from "./engine/stack-location";
import { Workspace } from "./engine/workspace";

const KEY = "keelson:secrets";

/** A stack file with its secrets readable. Pulumi is asked only if some are encrypted. */
export async function withSecrets(source: StackSource): Promise<StackSource> {
  const written = source.config[KEY];
  const encrypted = isRecord(written) && Object.values(written).some(isRecord);
  const secrets = encrypted ? await decrypt(source) : written;
  return { ...source, config: { ...source.config, [KEY]: secrets }, decryptedKeys: [KEY] };
}

async function decrypt({ file }: StackSource): Promise<unknown> {
  const workspace = await Workspace.open(locateStack(file));
  return JSON.parse(await workspace.query("config", "get", KEY, "--config-file", workspace.configFile));
}
