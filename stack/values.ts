import { isRecord, mapLeaves, sameValue } from "../core/objects";
import { type KeyPath, nearest, type Report, SECRET_KEY } from "../core/mistakes";
import type { StackSource } from "./model";
import { readPlain, REWRITTEN_DATE } from "./source-scalars";

/** Spellings that can only mean the number: `+1`, `1_000`, `0x1f`, `0o644`. */
const PLAINLY_A_NUMBER = /^[-+]?([1-9][\d_]*|0[xob]\w+|\.\d*[1-9])$/i;

/** Reports the values that Pulumi does not hand over as they were typed, and evens out what differs by its version. */
export function readValues(value: unknown, at: KeyPath, source: StackSource, report: Report): unknown {
  return mapLeaves(value, (leaf, inner) => {
    const path = [...at, ...inner];
    const typed = source.typedAs?.(path);
    // Some versions of Pulumi hand null over as "", and in an override the two differ.
    if (leaf === "" && path[2] === "overrides" && typed && readPlain(typed) === null) return null;
    if (typeof leaf === "string" && REWRITTEN_DATE.test(leaf)) {
      const problem = "a date with no quotes, which Pulumi rewrites";
      report.mistake(path, typed ?? leaf, problem, 'Put it in quotes, such as "2012-10-17".');
      report.settle(path);
    } else if (typeof leaf === "number" && Math.abs(leaf) > Number.MAX_SAFE_INTEGER) {
      report.mistake(path, typed ?? leaf, "too large a number to keep all its digits", "Put it in quotes.");
      report.settle(path);
    } else if (typeof leaf === "number" && typed && typed !== String(leaf) && !PLAINLY_A_NUMBER.test(typed)) {
      const [problem, fix] = SECRET_KEY.test(String(path.at(-1)))
        ? ["Pulumi reads it as a number, and changes its digits", "Put it in quotes."]
        : [`Pulumi reads ${typed} as the number ${leaf}`, `Write "${typed}" for the text, or ${leaf} for the number.`];
      report.warning(path, undefined, problem, fix);
    }
    return withoutLeadingBlankLines(leaf);
  });
}

/** Reports a section under a mistyped namespace. Unnoticed, it would read as an order to delete all that it holds. */
export function checkNamespaces({ config, project }: StackSource, sections: readonly string[], report: Report): void {
  for (const [key, value] of Object.entries(config)) {
    const [namespace = "", name = ""] = key.split(":");
    if (namespace === "keelson" || `keelson:${name}` in config) continue;
    if (
      /(^|\.)extends$/.test(name) &&
      /\.ya?ml$/.test(String(value)) &&
      (namespace === project || nearest(namespace, ["keelson"]))
    ) {
      report.mistake([key], undefined, "not in Keelson's namespace", "Did you mean keelson:extends?");
    }
    if (!isRecord(value)) continue;
    const section =
      namespace === project ? sections.find((known) => name === known || name.endsWith(`.${known}`)) : name;
    if (section && sections.includes(section) && (namespace === project || nearest(namespace, ["keelson"]))) {
      report.mistake([key], undefined, "not in Keelson's namespace", `Did you mean keelson:${section}?`);
    }
  }
}

/** Whether two values are the same text as read by different versions of Pulumi, some of which turn null into "". */
export function sameReading(a: unknown, b: unknown): boolean {
  const even = (value: unknown): unknown =>
    mapLeaves(value, (leaf) => (REWRITTEN_DATE.test(String(leaf)) ? "date" : withoutLeadingBlankLines(leaf ?? "")));
  return sameValue(even(a), even(b));
}

/** Pulumi drops the first of them, from most texts. */
function withoutLeadingBlankLines(leaf: unknown): unknown {
  return typeof leaf === "string" ? leaf.replace(/^\n+(?=[^\n])/, "") : leaf;
}
