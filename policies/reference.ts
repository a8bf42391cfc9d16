import * as z from "zod";
import { isRecord, own } from "../core/objects";
import type { Rule } from "./rule";
import { RULES, RULES_BY_AREA } from "./rules";

/** The tables of rules and settings in docs/policies.md. */
export function referenceTables(): string {
  const areas = Object.entries(RULES_BY_AREA).map(([area, rules]) =>
    section(area, ["Rule", "Requires", "`dev`", "`production`"], rules.map(ruleRow)),
  );
  const heading = ["Rule", "Setting", "Meaning", "`dev`", "`production`"];
  return [...areas, section("Settings", heading, RULES.flatMap(settingRows))].join("\n\n");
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

function section(title: string, heading: string[], rows: string[][]): string {
  const lines = [heading, heading.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  return [`### ${title}`, "", ...lines].join("\n");
}
