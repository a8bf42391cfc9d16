import { readFileSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import writeFileAtomic from "write-file-atomic";
import { codeOf, UserError } from "../../core/errors";
import { formatYaml, insertIntoYaml } from "../../core/import/yaml-insert";
import { StackMistakes } from "../../core/mistakes";
import { isRecord, mapValues, own, sameValue } from "../../core/objects";
import { decodeText } from "../../core/text";
import type { StackSource } from "../../stack/model";
import { sourceFromFile } from "../../stack/source-file";

export type Config = StackSource["config"];

/** A configuration with more keys in its maps. */
export function withAdditions(config: Config, additions: Config): Config {
  const merged = mapValues(additions, (value, key) => {
    const earlier = own(config, key);
    return isRecord(earlier) && isRecord(value) ? withAdditions(earlier, value) : value;
  });
  return { ...config, ...merged };
}

/** Adds to a stack file in one step, in its own encoding. `config` is what it held when the additions were worked out. */
export function addToStackFile(file: string, config: Config, additions: Config): void {
  const refuse = (reason: string): UserError =>
    new UserError(`Nothing was written: ${reason}. Add this to it by hand:\n\n${formatYaml({ config: additions })}`);
  const bytes = readFileSync(file);
  const text = insertIntoYaml(decodeText(bytes), { config: additions });
  if (!readsAs(file, text, withAdditions(config, additions))) {
    throw refuse(`${file} has just changed, or is written in a way that Keelson cannot add to safely`);
  }
  try {
    writeFileAtomic.sync(file, encoded(text, getBOMEncoding(bytes)));
  } catch (error) {
    throw codeOf(error) ? refuse(`${file} cannot be written (${codeOf(error)})`) : error;
  }
}

/** An anchor can carry an addition to places that it was not meant for. */
function readsAs(file: string, text: string, config: Config): boolean {
  try {
    return sameValue(sourceFromFile(file, text.replace(/\r\n?/g, "\n")).config, config);
  } catch (error) {
    if (error instanceof StackMistakes) return false;
    throw error;
  }
}

function encoded(text: string, marked: ReturnType<typeof getBOMEncoding>): Buffer {
  if (!marked) return Buffer.from(text);
  const bytes = Buffer.from(`\uFEFF${text}`, marked === "utf-8" ? "utf8" : "utf16le");
  return marked === "utf-16be" ? bytes.swap16() : bytes;
}
