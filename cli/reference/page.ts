import { isRecord, sameValue } from "../../core/objects";
import { commandsSection } from "./commands";
import { type JsonSchema, sectionSchemas } from "./json-schema";
import { markdownTable } from "./markdown";
import { policiesSection } from "./policies";

type Fields = Readonly<Record<string, JsonSchema>>;

const INTRODUCTION = `# Reference

<!-- \`npm run generate\` writes this page from the source. -->

Every key under \`config:\` that Keelson reads, and then its [commands](#commands) and [policies](#policies).
[Stack files](stack-files.md) explains how values are written. \`NAME\` stands for a name of your own, and \`[]\` for each item of a list.
`;

/** The reference page, from the same schema that checks a stack. */
export function referencePage(): string {
  const sections = Object.entries(sectionSchemas()).flatMap(([key, schema]) => [
    `## \`${key}\``,
    schema.description ?? "",
    ...blocks(schema, key, {}, key),
  ]);
  return `${[INTRODUCTION.trimEnd(), ...sections, ...commandsSection(), ...policiesSection()].filter(Boolean).join("\n\n")}\n`;
}

/** The tables for all that lies within a value. `inherited` fields have been described above it. */
function blocks(schema: JsonSchema, path: string, inherited: Fields, section?: string): string[] {
  const { properties, additionalProperties: entries, items, oneOf: kinds, anyOf = [] } = schema;
  if (kinds) {
    const common = commonTo(kinds);
    const title = (kind: JsonSchema): string => `\`${path}\` with \`kind: ${String(kind.properties?.kind?.const)}\``;
    return [
      ...kinds.flatMap((kind) => table(title(kind), { ...kind, properties: except(kind.properties, common) }, path)),
      ...table(`\`${path}\` of every kind`, { properties: common }, path),
    ];
  }
  if (properties) {
    const own = except(properties, inherited);
    if (Object.keys(own).length === 0 && Object.keys(properties).length > 5) return [];
    return table(path === section ? undefined : `\`${path}\``, schema, path);
  }
  if (isRecord(entries)) return blocks(entries, `${path}.NAME`, inherited);
  return items ? blocks(items, `${path}[]`, inherited) : anyOf.flatMap((each) => blocks(each, path, inherited));
}

function table(title: string | undefined, { properties = {}, required = [] }: JsonSchema, path: string): string[] {
  const fields = Object.entries(properties);
  if (fields.length === 0) return [];
  const rows = fields.map(([key, field]) => {
    const usual = required.includes(key) ? "required" : defaultOf(field);
    return [`\`${key}\``, typeOf(field), usual, field.description ?? ""];
  });
  // The entries of a catalogue share most of their fields.
  const common = fields.length > 5 ? commonTo(Object.values(properties)) : {};
  const inner = fields.flatMap(([key, field]) => {
    const own = { ...field, properties: field.properties && except(field.properties, common) };
    return blocks(own, `${path}.${key}`, properties);
  });
  return [
    ...(title ? [`### ${title}`] : []),
    markdownTable(["Key", "Type", "Default", "Meaning"], rows),
    ...table(`Every entry of \`${path}\``, { properties: common }, `${path}.NAME`),
    ...inner,
  ];
}

function commonTo([first, ...others]: readonly JsonSchema[]): Fields {
  const fields = Object.entries(first?.properties ?? {});
  return Object.fromEntries(
    fields.filter(([key, field]) => others.every((each) => sameValue(each.properties?.[key], field))),
  );
}

function except(fields: Fields = {}, described: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key, field]) => !sameValue(described[key], field)));
}

function typeOf(schema: JsonSchema): string {
  const { title, anyOf, items, properties, additionalProperties: entries } = schema;
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (title) return title;
  if (choices) return choices.map((choice) => `\`${String(choice)}\``).join(", ");
  if (anyOf) {
    const types = [...new Set(anyOf.filter(({ type }) => type !== "null").map(typeOf))];
    // A number may be quoted, and text need not be.
    if (sameValue(types, ["number", "text"])) return "number";
    return types.every((type) => ["text", "number", "boolean"].includes(type)) ? "text" : types.join(" or ");
  }
  if (items) return `list of ${typeOf(items).replace(/^map$/, "maps")}`;
  const [type = "any"] = [schema.type ?? []].flat();
  if (type !== "object") return type === "string" ? "text" : type;
  return properties || !isRecord(entries) || typeOf(entries) === "any" ? "map" : `name to ${typeOf(entries)}`;
}

function defaultOf({ default: value }: JsonSchema): string {
  if (value === undefined || sameValue(value, {}) || sameValue(value, [])) return "";
  return `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;
}
