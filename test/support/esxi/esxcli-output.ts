type Value = string | number | boolean | string[];
export type Row = Record<string, Value>;

const escapeXml = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function valueXml(value: Value): string {
  if (Array.isArray(value)) return `<list type="string">${value.map(valueXml).join("")}</list>`;
  const tag = typeof value === "number" ? "integer" : typeof value;
  return `<${tag}>${escapeXml(String(value))}</${tag}>`;
}

function structureXml(row: Row) {
  const fields = Object.keys(row)
    .sort()
    .map((name) => `      <field name="${name}">\n         ${valueXml(row[name]!)}\n      </field>\n`);
  return `   <structure typeName="Item">\n${fields.join("")}   </structure>\n`;
}

export function xml(data: Row | Row[]) {
  const body = Array.isArray(data)
    ? `<list type="structure">\n${data.map(structureXml).join("")}</list>\n`
    : structureXml(data);
  return `<?xml version="1.0" encoding="utf-8"?>
<output xmlns="http://www.vmware.com/Products/ESX/5.0/esxcli">\n<root>\n${body}</root>\n</output>\n`;
}

export function csv(data: Row | Row[]) {
  const rows = [data].flat();
  const columns = Object.keys(rows[0] ?? {}).sort();
  const cell = (value: Value) => (/[",]/.test(String(value)) ? `"${String(value).replaceAll('"', '""')}"` : value);
  const lines = [
    columns.map((name) => name.replaceAll(" ", "")),
    ...rows.map((row) => columns.map((name) => cell(row[name]!))),
  ];
  return lines.map((line) => `${line.join(",")},\n`).join("");
}

export function plain(data: Row | Row[]) {
  return [data]
    .flat()
    .flatMap((row) => Object.entries(row).map(([name, value]) => `   ${name}: ${value}\n`))
    .join("");
}
