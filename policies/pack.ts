import type * as sdk from "@pulumi/policy";
import * as z from "zod";
import { completed, resourceOf, secretPathsOf } from "./engine-values";
import { Judge, type Verdict } from "./judge";
import { type Resource, type Rule, settingsSchema } from "./rule";
import { RULES, SECRET_MARKS, UNKNOWN_VALUES } from "./rules";

const SHOWN_UNKNOWNS = 3;
const CONFIG_SCHEMAS = new Map(RULES.map((rule) => [rule, configSchemaOf(rule)]));

/** What the policies of one preview or update share. The engine starts the pack anew for each. */
class Run {
  private readonly secretPaths = new Map<string, Set<string>>();
  private readonly resources = new Map<string, Resource>();
  private readonly judges = new Map<Rule, Judge>();
  private readonly unknowns = new Map<string, string[]>();

  markSecrets({ urn, props }: sdk.ResourceValidationArgs): void {
    this.secretPaths.set(urn, secretPathsOf(props));
  }

  validateResource(rule: Rule, args: sdk.ResourceValidationArgs, report: sdk.ReportViolation): void {
    const resource = this.resources.get(args.urn) ?? resourceOf(args, this.secretPaths.get(args.urn));
    this.resources.set(args.urn, resource);
    // A rule that runs at the end has its settings checked now, before anything is made.
    const judge = this.judgeFor(rule, args.getConfig());
    if (!rule.atEnd) this.apply(rule, resource, judge.judge(resource), report);
  }

  validateStack(rule: Rule, args: sdk.StackValidationArgs, report: sdk.ReportViolation): void {
    const judge = this.judgeFor(rule, args.getConfig());
    const stack = args.resources.flatMap((final) => {
      const declared = this.resources.get(final.urn);
      return declared ? [completed(declared, final)] : [];
    });
    for (const resource of stack) this.apply(rule, resource, judge.judge(resource, stack), report);
  }

  reportUnknowns(report: sdk.ReportViolation): void {
    const lines = [...this.unknowns].map(([rule, places]) => {
      const more = places.length > SHOWN_UNKNOWNS ? `, and ${places.length - SHOWN_UNKNOWNS} more` : "";
      return `${rule}: ${places.slice(0, SHOWN_UNKNOWNS).join(", ")}${more}`;
    });
    if (lines.length > 0) report(lines.join("\n"));
  }

  private apply(rule: Rule, { urn, name }: Resource, verdict: Verdict, report: sdk.ReportViolation): void {
    for (const violation of verdict.violations) report(violation, urn);
    if (verdict.unknown === undefined) return;
    this.unknowns.set(rule.name, [...(this.unknowns.get(rule.name) ?? []), `${verdict.unknown} of ${name}`]);
  }

  private judgeFor(rule: Rule, config: object): Judge {
    const judge = this.judges.get(rule) ?? new Judge(rule, config);
    this.judges.set(rule, judge);
    return judge;
  }
}

/** The pack's policies, at their `dev` levels. */
export function createPolicies(): sdk.Policies {
  const run = new Run();
  const policyOf = (rule: Rule): sdk.Policies[number] => ({
    name: rule.name,
    description: rule.description,
    enforcementLevel: rule.levels.dev,
    configSchema: CONFIG_SCHEMAS.get(rule),
    validateResource: (args, report) => run.validateResource(rule, args, report),
    ...(rule.atEnd && { validateStack: (args, report) => run.validateStack(rule, args, report) }),
  });
  return [
    { ...SECRET_MARKS, enforcementLevel: "remediate", remediateResource: (args) => run.markSecrets(args) },
    ...RULES.map(policyOf),
    { ...UNKNOWN_VALUES, enforcementLevel: "advisory", validateStack: (_, report) => run.reportUnknowns(report) },
  ];
}

function configSchemaOf(rule: Rule): sdk.PolicyConfigSchema {
  const { properties } = z.toJSONSchema(settingsSchema(rule), { io: "input", target: "draft-7" });
  return { properties } as sdk.PolicyConfigSchema;
}
