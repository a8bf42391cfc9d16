import type { Level, Preset } from "./rule";
import { RULES } from "./rules";

/** The contents of a file for `--policy-pack-config`: policy name to level and settings. */
export type PackConfig = Record<string, { readonly enforcementLevel: Level } & Record<string, unknown>>;

export function presetConfig(preset: Preset): PackConfig {
  return Object.fromEntries(
    RULES.map(({ name, levels, production }) => [
      name,
      { enforcementLevel: levels[preset], ...(preset === "production" && production) },
    ]),
  );
}
