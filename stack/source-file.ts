import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { InvalidValue, messageOf } from "../core/errors";
import { isRecord } from "../core/objects";
import { readText } from "./files";
import { chooseFrom, type KeyPath, StackMistakes } from "./mistakes";
import type { StackSource } from "./model";

const TOP_LEVEL_KEYS = ["config", "secretsprovider", "encryptedkey", "encryptionsalt", "environment"];
const MAX_ALIAS_EXPANSION = 20_000;

/** Reads a stack file with no engine. Its folder is the project's root. */
export function sourceFromFile(file: string): StackSource {
  const root = dirname(resolve(file));
  const project = projectName(root);
  const lines = new LineCounter();
  const refuse = (problem: string, fix: string, line?: number): StackMistakes =>
    new StackMistakes([{ path: line ? "YAML" : file, problem, fix, line }], file);

  let document: Document;
  let contents: unknown;
  try {
    document = parseDocument(readText(".", file), {
      merge: true,
      lineCounter: lines,
      prettyErrors: false,
      logLevel: "silent",
    });
    contents = document.errors.length > 0 ? undefined : document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSION });
  } catch (error) {
    if (error instanceof InvalidValue) throw refuse(error.problem, "Give the path of a stack file, saved as UTF-8.");
    throw refuse(messageOf(error), "Correct its anchors and aliases.");
  }
  if (document.errors.length > 0) {
    const mistakes = document.errors.map(({ code, message, pos }) => ({
      path: "YAML",
      line: lines.linePos(pos[0]).line,
      problem: code === "DUPLICATE_KEY" ? "a duplicate key" : message,
      fix: code === "DUPLICATE_KEY" ? "Keep one of the two." : "Correct the YAML.",
    }));
    throw new StackMistakes(mistakes, file);
  }
  if (!isRecord(contents) || !isRecord(contents.config ?? {})) {
    throw refuse("not a stack file", "Start it with `config:`, and put the keelson: keys under that.");
  }
  const stray = Object.keys(contents).find(
    (key) => key.startsWith("keelson:") || (!contents.config && !TOP_LEVEL_KEYS.includes(key)),
  );
  if (stray)
    throw refuse(
      `${stray} is outside config`,
      stray.includes(":") ? "Indent it under `config:`." : chooseFrom(stray, TOP_LEVEL_KEYS),
    );

  // Pulumi reads a key with no namespace as the project's.
  const fullKey = (key: string): string => (key.includes(":") ? key : `${project}:${key}`);
  const entries = Object.entries(contents.config ?? {}).map(([key, value]) => [fullKey(key), value]);
  const lineOf = ([section, ...rest]: KeyPath): number | undefined => {
    const key = String(section).includes(":") ? String(section) : `keelson:${section}`;
    return lines.linePos(offsetOf(document, ["config", key, ...rest])).line;
  };
  return { project, stack: stackName(file), root, file, config: Object.fromEntries(entries), lineOf };
}

/** `Pulumi.dev.yaml` and `dev.yaml` both hold the stack `dev`. */
export function stackName(file: string): string {
  return basename(file)
    .replace(/^Pulumi\./, "")
    .replace(/\.(ya?ml|json)$/, "");
}

function projectName(root: string): string {
  const file = join(root, "Pulumi.yaml");
  const name: unknown = existsSync(file) ? parseDocument(readText(root, file)).get("name") : undefined;
  return typeof name === "string" ? name : "keelson";
}

/** Where the deepest part of the path that exists is written. */
function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const found: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(found)) break;
    offset = found.range?.[0] ?? offset;
    node = pair ? pair.value : found;
  }
  return offset;
}
