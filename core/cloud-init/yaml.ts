import { Document, isScalar, parseDocument, visit } from "yaml";
import { InvalidValue } from "../errors";
import { isRecord } from "../objects";

/** Characters that JSON leaves bare, but that YAML 1.1 refuses or reads as line breaks. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** YAML for cloud-init, which reads version 1.1. Strings are quoted, so none can turn into another type. */
export function toCloudYaml(value: unknown): string {
  const document = new Document(value, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Pair(_, { key }) {
      if (isScalar(key) && /^[A-Za-z][\w-]*$/.test(String(key.value))) key.type = "PLAIN";
    },
  });
  const text = document.toString({
    defaultStringType: "QUOTE_DOUBLE",
    doubleQuotedAsJSON: true,
    lineWidth: 0,
    directives: false,
  });
  return text.replace(UNSAFE_IN_YAML, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Reads a user's cloud-config as cloud-init would. */
export function parseCloudConfig(text: string): Record<string, unknown> {
  if (/^(#!|Content-Type:|#include|#cloud-boothook|## *template:)/i.test(text.trimStart())) {
    throw new InvalidValue("only a plain #cloud-config can be merged", "Put scripts under runcmd or write_files.");
  }
  const document = parseDocument(text, {
    version: "1.1",
    logLevel: "silent",
    customTags: (tags) => tags.flatMap(asPyYamlReads),
  });
  const [error] = document.errors;
  if (error) throw new InvalidValue(`not YAML: ${error.message.replace(/:?\n[^]*/, "")}`, "Correct the cloud-config.");
  const config: unknown = document.toJS() ?? {};
  if (!isRecord(config)) throw new InvalidValue("not a cloud-config", "Write a YAML map, starting with #cloud-config.");
  return config;
}

/** Unlike the specification, cloud-init's parser leaves `y`, `n`, `1e3` and `08` as text. Dates pass through as text. */
function asPyYamlReads<Tag>(tag: Tag): Tag[] {
  if (!isRecord(tag) || !(tag.test instanceof RegExp)) return [tag];
  if (tag.tag === "tag:yaml.org,2002:timestamp") return [];
  return [
    { ...tag, test: new RegExp(`^(?![yYnN]$|[-+]?[\\d_]+[eE]|[-+]?0\\d*[89]\\d*$|\\.$|0\\d*:)(?:${tag.test.source})`) },
  ];
}
