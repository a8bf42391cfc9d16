import * as z from "zod";
import { UserError } from "../core/errors";
import { Undecided } from "./field";
import { type Report, type Resource, type Rule, settingsSchema } from "./rule";
import { matches } from "./wildcard";

export interface Verdict {
  readonly violations: readonly string[];
  /** The field that the rule must wait for. */
  readonly unknown?: string;
}

/** Applies one rule, with its settings and exemptions, to the resources of one run. */
export class Judge {
  private readonly settings: z.output<ReturnType<typeof settingsSchema>>;
  private readonly earlier: Resource[] = [];

  constructor(
    private readonly rule: Rule,
    config: unknown,
  ) {
    const parsed = settingsSchema(rule).safeParse(config);
    if (!parsed.success) throw new UserError(`The settings of ${rule.name}:\n${z.prettifyError(parsed.error)}`);
    this.settings = parsed.data;
  }

  /** Judges a resource beside those that came before it, or beside the whole stack. */
  judge(resource: Resource, stack?: readonly Resource[]): Verdict {
    const violations: string[] = [];
    if (this.isExempt(resource)) return { violations };
    const report: Report = ({ path }, problem, fix) =>
      violations.push(`${resource.name}: ${path} ${problem}.\nFix: ${fix}`);
    try {
      this.rule.check(resource, { settings: this.settings, others: stack ?? this.earlier, report });
      return { violations };
    } catch (error) {
      if (!(error instanceof Undecided)) throw error;
      return { violations, unknown: error.path };
    } finally {
      this.earlier.push(resource);
    }
  }

  private isExempt({ urn, type, name }: Resource): boolean {
    return this.settings.exempt.some(({ resource: pattern }) => {
      if (pattern.startsWith("urn:")) return matches(pattern, urn);
      return matches(pattern, pattern.includes("::") ? `${type}::${name}` : name);
    });
  }
}
