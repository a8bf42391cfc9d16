import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InvalidLine, InvalidValue } from "../core/errors";
import { isRecord } from "../core/objects";
import { readText } from "./files";
import { chooseFrom, type KeyPath, StackMistakes } from "../core/mistakes";
import type { StackSource } from "./model";
import { readEngineText } from "./source-scalars";
import { type Origin, YamlFile } from "./source-yaml";

const TOP_LEVEL_KEYS = ["config", "secretsprovider", "encryptedkey", "encryptionsalt", "environment"];
const LARGEST_FILE_BYTES = 2 ** 20;
const MOST_SYNTAX_MISTAKES = 20;
const NOT_A_STACK_FILE = [
  "not a stack file",
  "Start it with `config:`, and put the keelson: keys under that.",
] as const;

type Configuration = Pick<StackSource, "file" | "config" | "lineOf" | "typedAs" | "warnings">;

/** Reads a stack file with no engine, into the values that the engine would give. Its folder is the project's root. */
export function sourceFromFile(file: string, unsavedText?: string): StackSource {
  const root = dirname(resolve(file));
  const { name: project, defaults } = readProject(root);
  const own = configurationOf(unsavedText === undefined ? readYaml(file) : parseYaml(unsavedText, file), file, project);
  return { ...own, project, stack: stackName(file), root, config: { ...defaults, ...own.config } };
}

/** Reads a file that a stack extends, just as if it were a stack file. */
export function sharedSourceFromFile(file: string, project: string): Configuration {
  try {
    const yaml = readYaml(file);
    // A file that was cut short would otherwise read as an order to delete all that it held.
    if (isRecord(yaml.contents) && yaml.contents.config === null) {
      const fix = "Put its keys back, or write `config: {}` if it is to be empty.";
      throw refusal(file, "has nothing under config", fix, yaml.originOf(["config"])?.line);
    }
    const own = configurationOf(yaml, file, project);
    if (isRecord(yaml.contents) && yaml.contents.config) return own;
    throw refusal(file, ...NOT_A_STACK_FILE);
  } catch (error) {
    if (!(error instanceof StackMistakes)) throw error;
    throw new StackMistakes(
      error.mistakes.map((mistake) => ({ ...mistake, file })),
      file,
    );
  }
}

function configurationOf(yaml: YamlFile, file: string, project: string): Configuration {
  const written = configIn(yaml, file);
  const keys = new Map(Object.keys(written).map((key) => [fullKey(key, project), key]));
  const own = [...keys].map(([full, key]) => [full, asEngineGives(written[key])]);

  const originOf = ([section, ...rest]: KeyPath): Origin | undefined => {
    const key = keys.get(String(section).includes(":") ? String(section) : `keelson:${section}`);
    return yaml.originOf(["config", key ?? "", ...rest]);
  };
  return {
    file,
    config: Object.fromEntries(own),
    lineOf: (path) => originOf(path)?.line,
    typedAs: (path) => originOf(path)?.typed,
    warnings: [...yaml.swallowed.values()],
  };
}

/** `Pulumi.dev.yaml` and `dev.yaml` both hold the stack `dev`. */
export function stackName(file: string): string {
  return basename(file)
    .replace(/^Pulumi\./, "")
    .replace(/\.(ya?ml|json)$/i, "");
}

function readYaml(file: string): YamlFile {
  let text: string;
  try {
    text = readText(".", file);
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    if (error instanceof InvalidLine) throw refusal(file, error.reason, error.fix, error.line);
    throw refusal(file, error.problem, "Give the path of a stack file, saved as UTF-8.");
  }
  return parseYaml(text, file);
}

function parseYaml(text: string, file: string): YamlFile {
  if (text.length > LARGEST_FILE_BYTES) {
    const problem = "larger than 1 MiB, and Pulumi can pass 128 KiB of configuration to a program";
    throw refusal(file, problem, "Use `count` for machines that are alike, or split the stack.");
  }
  const yaml = new YamlFile(text);
  if (yaml.mistakes.length > 0) throw new StackMistakes(yaml.mistakes.slice(0, MOST_SYNTAX_MISTAKES), file);
  return yaml;
}

function configIn(yaml: YamlFile, file: string): Record<string, unknown> {
  const { contents } = yaml;
  const config = isRecord(contents) ? (contents.config ?? {}) : undefined;
  if (!isRecord(contents) || !isRecord(config)) {
    throw refusal(file, ...NOT_A_STACK_FILE);
  }
  const stray = Object.keys(contents).find(
    (key) => key.startsWith("keelson:") || key === "extends" || (!contents.config && !TOP_LEVEL_KEYS.includes(key)),
  );
  if (stray !== undefined) {
    const usualFix = stray.includes(":") ? "Indent it under `config:`." : chooseFrom(stray, TOP_LEVEL_KEYS);
    const fix = stray === "extends" ? "Write keelson:extends under `config:`." : usualFix;
    throw refusal(file, `${stray} is outside config`, fix, yaml.originOf([stray])?.line);
  }
  const malformed = Object.keys(config).find((key) => fullKey(key, "").split(":").length > 2);
  if (malformed !== undefined) {
    const line = yaml.originOf(["config", malformed])?.line;
    throw refusal(file, `${malformed} has more than one colon`, "Write namespace:name, and nest the rest.", line);
  }
  return config;
}

/** Pulumi reads a key with no namespace as the project's, and still takes the old `namespace:config:name`. */
function fullKey(key: string, project: string): string {
  return key.includes(":") ? key.replace(/^([^:]*):config:/, "$1:") : `${project}:${key}`;
}

function asEngineGives(value: unknown): unknown {
  return typeof value === "object" ? (value ?? undefined) : readEngineText(String(value));
}

/** The project's name, and the values that Pulumi.yaml gives every stack that has none of its own. */
function readProject(root: string): { name: string; defaults: Record<string, unknown> } {
  const file = join(root, "Pulumi.yaml");
  const contents = existsSync(file) ? readYaml(file).contents : undefined;
  const { name, config } = isRecord(contents) ? contents : {};
  const project = typeof name === "string" ? name : "keelson";
  const defaults = Object.entries(isRecord(config) ? config : {})
    .map(([key, entry]) => [fullKey(key, project), isRecord(entry) ? (entry.value ?? entry.default) : entry] as const)
    .filter(([key, value]) => !key.startsWith("pulumi:") && value !== undefined);
  return { name: project, defaults: Object.fromEntries(defaults.map(([key, value]) => [key, asEngineGives(value)])) };
}

function refusal(file: string, problem: string, fix: string, line?: number): StackMistakes {
  return new StackMistakes([{ path: line ? "YAML" : file, problem, fix, line }], file);
}
