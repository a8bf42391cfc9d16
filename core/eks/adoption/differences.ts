import { stringify } from "yaml";
import { sameValue } from "../../objects";
import type { Difference } from "../../resources/eks-checks";

/** The control plane, and all else that is compared only when the cluster is first adopted. */
export const CLUSTER_PART = "cluster";

/** A value as one line of a stack file. */
export function asYaml(value: unknown): string {
  return stringify(value, { collectionStyle: "flow", lineWidth: 0, singleQuote: false })
    .trim()
    .replace(/\s*\n\s*/g, " ");
}

/** Collects how one part differs from the stack. Keys are given below `prefix`. */
export class Differences {
  readonly all: Difference[] = [];

  constructor(
    private readonly part: string,
    private readonly prefix = "",
  ) {}

  /** For what a later `up` can change. */
  note(key: string, text: string, lasting = false): void {
    this.all.push({ part: this.part, lasting, text: `${this.prefix}${key}: ${text}` });
  }

  /** For what no `up` can. */
  refuse(key: string, text: string): void {
    this.note(key, text, true);
  }

  compare(key: string, wanted: unknown, live: unknown): void {
    if (!isSame(wanted, live)) this.note(key, this.contrast(key, wanted, live));
  }

  compareFixed(key: string, wanted: unknown, live: unknown, otherwise: string): void {
    if (!isSame(wanted, live)) this.refuse(key, `${this.contrast(key, wanted, live)} ${otherwise}`);
  }

  /** Tags that the stack does not name are left alone. */
  compareTags(wanted: Readonly<Record<string, string>>, live: Readonly<Record<string, string>> = {}, on = ""): void {
    for (const [key, value] of Object.entries(wanted).filter(([key, value]) => live[key] !== value)) {
      const [has, fix] = key in live ? [asYaml(live[key]), "Write that."] : ["no such tag", "Remove it."];
      const text = `tags.${key}: the stack has ${asYaml(value)}, and ${on || "AWS"} has ${has}. ${fix}`;
      this.all.push({ part: this.part, lasting: false, text });
    }
  }

  private contrast(key: string, wanted: unknown, live: unknown): string {
    const has = wanted === undefined ? "the stack does not give it." : `the stack has ${asYaml(wanted)}.`;
    if (live === undefined) return `${has} AWS has none. Remove it.`;
    return `${has} Write \`${key.split(".").at(-1)}: ${asYaml(live)}\`, as AWS has it.`;
  }
}

/** AWS keeps no order in its lists. */
function isSame(one: unknown, other: unknown): boolean {
  const sorted = (value: unknown): unknown =>
    Array.isArray(value) ? value.toSorted((a, b) => asYaml(a).localeCompare(asYaml(b))) : value;
  return sameValue(sorted(one), sorted(other));
}
