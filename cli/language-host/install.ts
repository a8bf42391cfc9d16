import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../package-root";

export const launcherDirectory = join(packageRoot, "bin", "language-host");

const launchers = ["pulumi-language-nodejs", "pulumi-analyzer-policy"];

/**
 * Completes a Pulumi CLI that has no Node.js support: Pulumi looks for it beside its own executable, in `directory`.
 * Several copies of Keelson may share that CLI, so each names its own launchers through {@link languageHostEnv}.
 */
export function addLanguageHost(directory: string): void {
  for (const name of launchers) {
    writeFileSync(join(directory, name), `#!/bin/sh\nexec "$KEELSON_LANGUAGE_HOST/${name}" "$@"\n`, { mode: 0o755 });
  }
}

/** The environment that a CLI completed by {@link addLanguageHost} needs. */
export function languageHostEnv(): Record<string, string> {
  return { KEELSON_LANGUAGE_HOST: launcherDirectory };
}
