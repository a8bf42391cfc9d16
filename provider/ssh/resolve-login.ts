import { existsSync, readFileSync } from "node:fs";
import { utils } from "ssh2";
import { type SshTarget, sshTargetOf } from "../../core/connection";
import { UserError } from "../../core/errors";
import type { ResolvedHop, ResolveLoginArgs } from "../../core/resources/login";
import { keyType } from "../../core/ssh-keys";
import type { PluginFunction } from "../plugin/resource";
import { resolveTarget } from "./config";
import { trustedKeys } from "./known-hosts";

/** The command provider cannot be told which type of host key to ask for. Its SSH library prefers these, in order. */
const PREFERENCE = ["ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521", "ssh-rsa", "ssh-ed25519"];
const DIAL_ATTEMPTS = 10;

/** Spells out each hop of a login, the nearest first, from local files alone. */
export const resolveLogin: PluginFunction<ResolveLoginArgs, { hops: ResolvedHop[] }> = async ({ login }) => {
  const { through, ...target } = login;
  const jump = through && sshTargetOf(through);
  const targets = jump ? [...resolveTarget(jump).jumps, jump, target] : [...resolveTarget(target).jumps, target];
  return { hops: targets.map(hopOf) };
};

function hopOf(target: SshTarget): ResolvedHop {
  const resolved = resolveTarget(target);
  const { host, port, user, identityFiles, agent } = resolved;
  const rank = (key: Buffer): number => PREFERENCE.indexOf(keyType(key));
  const [key] = trustedKeys(resolved, target.hostKey).sort((a, b) => rank(a) - rank(b));
  if (!key) {
    throw new UserError(
      `Run steps need the whole public host key of ${resolved.knownAs}, in known_hosts or as hostKey.`,
    );
  }
  const { password } = target;
  // The provider finds the agent by itself. A key file goes into the (encrypted) state only where there is none.
  const files = target.privateKeyFile || !(agent || password) ? identityFiles.filter(existsSync) : [];
  const fromFile = files
    .map((file) => readFileSync(file, "utf8"))
    .find((text) => !(utils.parseKey(text) instanceof Error));
  return {
    ...{ host, port, user, password, privateKey: target.privateKey ?? fromFile },
    hostKey: `${keyType(key)} ${key.toString("base64")}`,
    // It retries a refused password as it does a refused connection.
    dialErrorLimit: password ? 1 : DIAL_ATTEMPTS,
  };
}
