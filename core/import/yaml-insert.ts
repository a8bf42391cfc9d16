/** Adds keys to a YAML text, and leaves every character that it has as it is. */
import { Document, isAlias, isCollection, isMap, isNode, isPair, isScalar, parseDocument, Scalar, visit } from "yaml";
import type { Pair, YAMLMap } from "yaml";
import { isRecord } from "../objects";

type Tree = Readonly<Record<string, unknown>>;

interface Splice {
  readonly at: number;
  readonly text: string;
}

/** Text that no version of YAML takes for a number, a date or a flag. */
const PLAIN_TEXT = /^(?!(y|n|yes|no|on|off|true|false|null)$)([a-z/][\w./-]*|keelson:\w+|\d+[MG]iB)$/i;

/** Lays `additions` into the maps that the text has. A key that holds anything but a map stays as it is. */
export function insertIntoYaml(text: string, additions: Tree): string {
  const { contents } = parseDocument(text, { schema: "failsafe" });
  const splices = isMap(contents) ? splicesInto(text, contents, additions) : [blockAt(text, text.length, additions, 0)];
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  // Where an inner and an outer map end at one place, the inner's splice is listed first, and must come first.
  return splices
    .toSorted((a, b) => a.at - b.at)
    .reduceRight(
      (whole, { at, text: added }) => whole.slice(0, at) + added.replaceAll("\n", newline) + whole.slice(at),
      text,
    );
}

/** As a person would write it, with each NIC and disk on a line. */
export function formatYaml(tree: Tree, style: "block" | "flow" = "block"): string {
  const document = new Document(tree, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === "string" && !PLAIN_TEXT.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
    Collection(key, node, path) {
      const holder = path.filter(isPair).at(-2)?.key;
      const isShort = isMap(node)
        ? typeof key === "number" || (isScalar(holder) && holder.value === "dataDisks")
        : node.items.every(isScalar);
      node.flow = style === "flow" || isShort;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedMinMultiLineLength: Infinity }).trimEnd();
}

function splicesInto(text: string, map: YAMLMap, additions: Tree): Splice[] {
  const pairOf = (key: string): Pair | undefined =>
    map.items.find((pair) => isScalar(pair.key) && pair.key.value === key);
  const inner = Object.entries(additions).flatMap(([key, value]) => {
    const pair = pairOf(key);
    return pair && isRecord(value) ? splicesUnder(text, map, pair, value) : [];
  });
  const fresh = Object.fromEntries(Object.entries(additions).filter(([key]) => !pairOf(key)));
  if (Object.keys(fresh).length === 0) return inner;
  if (!map.flow) return [...inner, blockAt(text, endOf(map), fresh, indentOf(text, map))];
  const last = map.items.at(-1);
  const at = last ? endOf(last) : startOf(map) + 1;
  return [...inner, { at, text: last ? `, ${flowItems(fresh)}` : ` ${flowItems(fresh)} ` }];
}

function splicesUnder(text: string, parent: YAMLMap, pair: Pair, additions: Tree): Splice[] {
  const { value } = pair;
  if (isMap(value)) return splicesInto(text, value, additions);
  if (isAlias(value)) {
    return [
      { at: startOf(value), text: "{ <<: " },
      { at: endOf(value), text: `, ${flowItems(additions)} }` },
    ];
  }
  if (!isScalar(value) || value.source !== "" || value.type !== Scalar.PLAIN) return [];
  if (parent.flow) return [{ at: endOf(value), text: ` { ${flowItems(additions)} }` }];
  return [blockAt(text, endOf(pair.key), additions, indentOf(text, parent) + 2)];
}

function flowItems(tree: Tree): string {
  return formatYaml(tree, "flow").slice(1, -1).trim();
}

/** Goes after the line that `position` is in, and after the comments that are indented as a part of that entry. */
function blockAt(text: string, position: number, tree: Tree, indent: number): Splice {
  const restOfLine = position === 0 || text[position - 1] === "\n" ? "" : "[^\\n]*\\n?";
  const rest = new RegExp(`${restOfLine}( {${indent + 1},}#[^\\n]*\\n?)*`, "y");
  rest.lastIndex = position;
  const at = position + (rest.exec(text)?.[0].length ?? 0);
  const lines = formatYaml(tree).replace(/^/gm, " ".repeat(indent));
  return { at, text: at === 0 || text[at - 1] === "\n" ? `${lines}\n` : `\n${lines}` };
}

function startOf(node: unknown): number {
  return isNode(node) ? (node.range?.[0] ?? 0) : 0;
}

/** The end of the last value in it. A block's own range takes in the comments that follow. */
function endOf(node: unknown): number {
  if (isPair(node)) return Math.max(endOf(node.key), endOf(node.value));
  if (isCollection(node) && !node.flow) return endOf(node.items.at(-1));
  return isNode(node) ? (node.range?.[1] ?? 0) : 0;
}

function indentOf(text: string, map: YAMLMap): number {
  const lineStart = text.lastIndexOf("\n", startOf(map.items[0]?.key)) + 1;
  return text.slice(lineStart).search(/[^ ]/);
}
