import * as z from "zod";
import { isRecord, own } from "../../core/objects";
import type { Rule } from "../../policies/rule";
import { RULES, RULES_BY_AREA } from "../../policies/rules";
import { markdownTable } from "./markdown";

/** The reference's section on the policy pack: its rules, and their settings. */
export function policiesSection(): string[] {
  const areas = Object.entries(RULES_BY_AREA).flatMap(([area, rules]) => [
    `### ${area}`,
    markdownTable(["Rule", "Requires", "`dev`", "`production`"], rules.map(ruleRow)),
  ]);
  const settings = markdownTable(["Rule", "Setting", "Meaning", "`dev`", "`production`"], RULES.flatMap(settingRows));
  return [
    "## Policies",
    "[Stack files](stack-files.md#policies) says how to set these.",
    ...areas,
    "### Settings",
    settings,
  ];
}

function ruleRow({ name, description, levels }: Rule): string[] {
  return [`\`${name}\``, description, levels.dev, levels.production];
}

function settingRows({ name, settings, production = {} }: Rule): string[][] {
  const { properties = {} } = z.toJSONSchema(z.object(settings), { io: "input" });
  const shown = (value: unknown): string => (value === undefined ? "none" : `\`${JSON.stringify(value)}\``);
  return Object.entries(properties).map(([key, schema]) => {
    const { description, default: dev } = isRecord(schema) ? schema : ({} as Record<string, unknown>);
    return [`\`${name}\``, `\`${key}\``, String(description), shown(dev), shown(own(production, key) ?? dev)];
  });
}
