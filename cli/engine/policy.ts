import { existsSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { UserError } from "../../core/errors";
import { type PackConfig, presetConfig } from "../../policies/presets";
import { PRESETS } from "../../policies/rule";
import { packageRoot } from "../package-root";
import { say } from "../terminal";
import { readPolicyFile } from "./policy-file";
import type { StackLocation } from "./stack-location";

export const POLICY_OPTION = [
  "--policy <settings>",
  "dev, production, off, or a file of settings (default: keelson.STACK.policy.yaml beside the stack, else dev)",
] as const;

const SKIPS_PREVIEW = /^(-f|--skip-preview(=true)?)$/;

export interface Policy {
  /** A preset's name, or a file's. */
  readonly name: string;
  readonly config: PackConfig;
}

/** The settings that `--policy` stands for, or nothing for `off`. */
export function choosePolicy({ root, name: stack }: StackLocation, asked?: string): Policy | undefined {
  const own = join(root, `keelson.${stack}.policy.yaml`);
  const name = asked ?? (existsSync(own) ? relative(".", own) : "dev");
  if (name === "off") return undefined;
  const preset = PRESETS.find((known) => known === name);
  if (preset) return { name, config: presetConfig(preset) };
  if (!existsSync(name))
    throw new UserError(`There is no file ${name}. --policy takes dev, production, off or a file.`);
  return { name, config: readPolicyFile(name) };
}

/** Adds the pack to the user's arguments for `pulumi up`. Its settings are written to `folder`. */
export function withPolicy(policy: Policy | undefined, folder: string, args: readonly string[]): string[] {
  if (!policy) return [...args];
  const configArgument = (name: string, config: PackConfig): string => {
    writeFileSync(join(folder, name), JSON.stringify(config));
    return `--policy-pack-config=${listItem(join(folder, name))}`;
  };
  const given = (flag: string): string[] => args.filter((arg) => arg.split("=")[0] === flag);
  // Pulumi wants settings for every pack or for none, so the user's own packs may need empty ones.
  const bare = given("--policy-pack-config").length === 0 ? given("--policy-pack") : [];
  return [
    `--policy-pack=${listItem(join(packageRoot, "policies"))}`,
    configArgument("policy.json", policy.config),
    ...bare.map(() => configArgument("no-policy.json", {})),
    ...(policy.name === "dev" ? args : withPreview(policy, args)),
  ];
}

/** Pulumi reads these flags as CSV, so a comma in a path would split it. */
function listItem(path: string): string {
  return `"${path.replaceAll('"', '""')}"`;
}

/** Without a preview, a violation stops the run only after other resources were made. */
function withPreview({ name }: Policy, args: readonly string[]): readonly string[] {
  if (!args.some((arg) => SKIPS_PREVIEW.test(arg))) return args;
  say(`The preview is not skipped: ${name} is checked against the whole stack before anything changes.`);
  // Skipping the preview skips the question too.
  return args.map((arg) => (SKIPS_PREVIEW.test(arg) ? "--yes" : arg));
}
