import {
  Composer,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
} from "yaml";
import type { CST, Document, DocumentOptions, Node, ParseOptions, SchemaOptions } from "yaml";
import { InvalidLine } from "./errors";
import {
  EMPTY_ANCHOR,
  explainYamlError,
  type Explanation,
  MAX_DEPTH,
  TOO_DEEP,
  UNKNOWN_ALIAS,
  UNKNOWN_TAG,
} from "./yaml-explanations";
import { withTraceLimit } from "./stack-traces";

export { explainYamlError };

const MOST_VALUES_FROM_ALIASES = 400_000;

export interface YamlStream {
  /** Each is safe to expand with `toJS({ maxAliasCount: -1 })`. */
  readonly documents: readonly Document.Parsed[];
  lineOf(node: Node): number;
  /** The line of the deepest part of the path that exists. */
  lineOfPath(document: Document, path: readonly PropertyKey[]): number;
}

type YamlOptions = ParseOptions & DocumentOptions & SchemaOptions;

export type OnDoubt = (doubt: InvalidLine) => void;

/** For a reader with its own rules for values: all is text, whatever standard tag it has. */
export const TAGS_AS_TEXT: SchemaOptions = {
  schema: "failsafe",
  resolveKnownTags: false,
  customTags: ["int", "float", "bool", "null", "binary", "timestamp", "merge"].map((name) => ({
    tag: `tag:yaml.org,2002:${name}`,
    resolve: (text: string) => text,
  })),
};

/**
 * Parses a user's YAML, and throws `InvalidLine` for the first thing that is wrong with it: its syntax, an alias, a
 * merge, or a size that only aliases or nesting make. Of duplicate keys, the last counts. A tag that the schema lacks,
 * and an anchor that has swallowed its value, are thrown too, unless `onDoubt` takes them.
 */
export function parseYamlStream(text: string, options: YamlOptions, onDoubt?: OnDoubt): YamlStream {
  const lineCounter = new LineCounter();
  const documents = composeDocuments(text, options, lineCounter);
  const lineOf = (node: Node): number => lineCounter.linePos(node.range?.[0] ?? 0).line;
  const budget = { values: MOST_VALUES_FROM_ALIASES };
  for (const { errors, warnings, contents } of documents) {
    // The parser's later errors mostly follow from its first.
    if (errors[0]) throw explainYamlError(errors[0], text);
    const { wrong, emptyAnchors } = inspect(contents, budget);
    if (wrong) throw new InvalidLine(lineOf(wrong[0]), ...wrong[1]);
    const tags = warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED" || code === "BAD_COLLECTION_TYPE");
    for (const doubt of [
      ...tags.map(({ pos }) => new InvalidLine(lineCounter.linePos(pos[0]).line, ...UNKNOWN_TAG)),
      ...emptyAnchors.map((node) => new InvalidLine(lineOf(node), ...EMPTY_ANCHOR)),
    ]) {
      if (!onDoubt) throw doubt;
      onDoubt(doubt);
    }
  }
  const lineOfPath = ({ contents }: Document, path: readonly PropertyKey[]): number =>
    contents ? lineOf(deepestAt(contents, path)) : 1;
  return { documents, lineOf, lineOfPath };
}

/**
 * The documents of a text, with their errors in them. Throws `InvalidLine` as soon as it is nested too deep: the library
 * would take gigabytes over it, and overflowing the stack inside a regular expression ends Node.js.
 */
export function composeDocuments(text: string, options: YamlOptions, lines: LineCounter): Document.Parsed[] {
  const parser = new Parser(lines.addNewLine);
  function* tokens(): Generator<CST.Token> {
    lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > 2 * MAX_DEPTH) throw new InvalidLine(lines.linePos(parser.offset).line, ...TOO_DEEP);
    }
    yield* parser.end();
  }
  // A large file that is not YAML makes an Error of every line, and their stacks would be most of the work.
  return withTraceLimit(0, () => [
    ...new Composer({ uniqueKeys: false, ...options, logLevel: "silent" }).compose(tokens()),
  ]);
}

/** The key or the item that the path ends at, or the last one that it reaches. */
function deepestAt(node: unknown, [step, ...rest]: readonly PropertyKey[], place = node as Node): Node {
  const pair = isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.source === step) : undefined;
  const item = isSeq(node) && typeof step === "number" ? node.items[step] : undefined;
  const next = pair?.key ?? item;
  return isNode(next) ? deepestAt(pair ? pair.value : item, rest, next) : place;
}

/** Counts what each alias stands for without expanding it. */
function inspect(root: unknown, budget: { values: number }): { wrong?: [Node, Explanation]; emptyAnchors: Node[] } {
  const anchors = new Map<string, { node: Node; size: number }>();
  const unusedAndEmpty = new Set<Node>();
  const found: [Node, Explanation][] = [];
  const target = (node: unknown): unknown => (isAlias(node) ? anchors.get(node.source)?.node : node);

  const sizeOf = (node: unknown, depth: number): number => {
    if (isPair(node)) {
      const size = sizeOf(node.key, depth) + sizeOf(node.value, depth);
      if (!isScalar(node.key) || node.key.source !== "<<" || node.key.type !== "PLAIN") return size;
      const merged = target(node.value);
      const isMergeable = isMap(merged) || (isCollection(merged) && merged.items.map(target).every(isMap));
      if (!isMergeable) found.push([node.key, ["<< takes a map or a list of maps", "Write <<: *anchor."]]);
      return size;
    }
    if (!isNode(node) || found.length > 0) return 0;
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      budget.values -= anchor?.size ?? 0;
      if (!anchor) found.push([node, UNKNOWN_ALIAS]);
      else if (budget.values >= 0) unusedAndEmpty.delete(anchor.node);
      else found.push([node, ["aliases expand to more than 400,000 values", "Use fewer aliases within anchors."]]);
      return anchor?.size ?? 0;
    }
    if (depth > MAX_DEPTH) found.push([node, TOO_DEEP]);
    if (node.anchor) anchors.delete(node.anchor);
    const items: unknown[] = isCollection(node) ? node.items : [];
    const size = items.reduce<number>((sum, item) => sum + sizeOf(item, depth + 1), 1);
    if (node.anchor) anchors.set(node.anchor, { node, size });
    if (node.anchor && isScalar(node) && node.type === "PLAIN" && node.source === "") unusedAndEmpty.add(node);
    return size;
  };
  sizeOf(root, 0);
  return { wrong: found[0], emptyAnchors: [...unusedAndEmpty] };
}
