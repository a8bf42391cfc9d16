import { type Card, colourOf, type Diagram, label, type Panel } from "./diagram";

/** A Mermaid flowchart. Its ids are numbers, so that no name can be a keyword. */
export function renderMermaid({ panels, links }: Diagram): string {
  const ids = new Map<string, string>();
  const idOf = (id: string): string => ids.set(id, ids.get(id) ?? `n${ids.size}`).get(id) ?? "";
  const card = ({ id, title, tag, lines }: Card): string => {
    const node = idOf(id);
    for (const line of lines) if (line.id) ids.set(line.id, node);
    const heading = `<b>${escaped(title)}</b>${tag ? ` · ${escaped(tag)}` : ""}`;
    return `${node}["${[heading, ...lines.map(({ text }) => escaped(text))].join("<br/>")}"]`;
  };
  const panel = ({ id, heading, cards }: Panel): string[] => {
    if (!heading) return cards.map(card);
    const title = [heading.title, heading.note ?? []].flat().map(escaped).join(" · ");
    return [`subgraph ${idOf(id)}["${title}"]`, "  direction LR", ...cards.map((each) => `  ${card(each)}`), "end"];
  };
  const statements = [
    ...panels.flatMap(panel),
    ...links.map(({ from, to }) => `${idOf(from)} --- ${idOf(to)}`),
    ...links.flatMap(({ colour }, index) =>
      colour === undefined ? [] : `linkStyle ${index} stroke:${colourOf(colour)}`,
    ),
  ];
  return `flowchart LR\n${statements.map((line) => `  ${line}\n`).join("")}`;
}

/** Mermaid reads HTML and Markdown in a label, so all but the plainest signs become its entity codes. */
function escaped(text: string): string {
  return label(text).replace(/[^\p{L}\p{N} .,/+·…-]/gu, (sign) => `#${sign.codePointAt(0)};`);
}
