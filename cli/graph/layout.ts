import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";
import { type Card, type Diagram, label, type Panel, type Part } from "./diagram";

export const METRICS = { margin: 20, padding: 10, gap: 8, heading: 32, title: 20, line: 17, font: 12, titleFont: 14 };

export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

export interface Layout {
  readonly width: number;
  readonly height: number;
  /** Of every panel, card and line with an id. */
  readonly boxes: ReadonlyMap<string, Box>;
  /** The panel that holds each of them. */
  readonly panelOf: ReadonlyMap<string, string>;
}

/** Dagre places the panels. Within a panel, the cards keep their order. */
export function layOut({ panels, links }: Diagram): Layout {
  const { margin } = METRICS;
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir: "LR", ranksep: 90, nodesep: 22, edgesep: 4, marginx: margin, marginy: margin });
  const panelOf = new Map(panels.flatMap((panel) => idsIn(panel).map((id) => [id, panel.id] as const)));
  // Equal widths keep the gaps between columns clear for the links.
  const widths = new Map<string, number>();
  for (const panel of panels) widths.set(panel.column, Math.max(widths.get(panel.column) ?? 0, widthOf(panel)));
  for (const panel of panels)
    graph.setNode(panel.id, { width: widths.get(panel.column) ?? 0, height: heightOf(panel) });
  for (const { from, to } of links) graph.setEdge(panelOf.get(from) ?? from, panelOf.get(to) ?? to, {});
  if (panels.length > 0) layout(graph);

  const placed = panels.flatMap((panel) => {
    const { x = 0, y = 0, width, height } = graph.node(panel.id);
    return boxesIn(panel, { x: Math.round(x - width / 2), y: Math.round(y - height / 2), width, height });
  });
  const boxes = new Map(placed);
  alignNetworks({ panels, links }, boxes, panelOf);
  const extent = (end: (box: Box) => number): number =>
    [...boxes.values()].reduce((most, box) => Math.max(most, end(box)), margin) + margin;
  return { width: extent(({ x, width }) => x + width), height: extent(({ y, height }) => y + height), boxes, panelOf };
}

/** Dagre sees a host as one node, and not which of its machines a network serves. Each moves level with its own. */
function alignNetworks({ panels, links }: Part, boxes: Map<string, Box>, panelOf: Layout["panelOf"]): void {
  const middle = (id: string): number => (boxes.get(id)?.y ?? 0) + (boxes.get(id)?.height ?? 0) / 2;
  const wishes = panels
    .filter(({ column }) => column === "networks")
    .map((panel) => {
      const ends = links.filter(({ from }) => panelOf.get(from) === panel.id).map(({ to }) => middle(to));
      return { panel, y: ends.length > 0 ? ends.reduce((sum, y) => sum + y) / ends.length : middle(panel.id) };
    });
  // The first column can also hold what has no network, such as a cluster that already runs.
  const others = panels.filter(({ id, column }) => column !== "networks" && boxes.get(id)?.x === METRICS.margin);
  if (others.length > 0) return;
  let free = METRICS.margin;
  for (const { panel, y: wish } of wishes.sort((a, b) => a.y - b.y)) {
    const [height, width] = [heightOf(panel), boxes.get(panel.id)?.width ?? 0];
    const y = Math.max(free, Math.round(wish - height / 2));
    for (const [id, box] of boxesIn(panel, { x: METRICS.margin, y, width, height })) boxes.set(id, box);
    free = y + height + METRICS.margin;
  }
}

function idsIn({ id, cards }: Panel): string[] {
  return [id, ...cards.flatMap((card) => [card.id, ...card.lines.flatMap((line) => line.id ?? [])])];
}

function boxesIn({ id, heading, cards }: Panel, box: Box): [string, Box][] {
  const { padding, gap, title, line } = METRICS;
  const inset = heading ? padding : 0;
  const boxes: [string, Box][] = [[id, box]];
  let y = box.y + (heading ? METRICS.heading : 0);
  for (const card of cards) {
    const place = { x: box.x + inset, y, width: box.width - 2 * inset, height: cardHeight(card) };
    boxes.push([card.id, place]);
    card.lines.forEach((each, index) => {
      if (each.id) boxes.push([each.id, { ...place, y: place.y + gap + title + index * line, height: line }]);
    });
    y += place.height + gap;
  }
  return boxes;
}

function cardHeight({ lines }: Card): number {
  return 2 * METRICS.gap + METRICS.title + lines.length * METRICS.line;
}

function heightOf({ heading, cards }: Panel): number {
  const stacked = cards.reduce((sum, card) => sum + cardHeight(card) + METRICS.gap, -METRICS.gap);
  return heading ? METRICS.heading + stacked + METRICS.padding : stacked;
}

function widthOf({ heading, cards }: Panel): number {
  const { padding, font, titleFont } = METRICS;
  const pair = (title: string, note = ""): number => textWidth(title, titleFont * 1.08) + textWidth(`  ${note}`, font);
  const texts = cards.flatMap((card) => [
    pair(card.title, card.tag),
    ...card.lines.map(({ text }) => textWidth(text, font)),
  ]);
  const inner = texts.reduce((widest, width) => Math.max(widest, width), 100) + 2 * padding;
  return Math.ceil(heading ? Math.max(inner, pair(heading.title, heading.note)) + 2 * padding : inner);
}

/** A little more than Helvetica and Arial need, since the reader's font is not known here. */
function textWidth(text: string, size: number): number {
  const ems = (letter: string): number =>
    /[ ·.,:/iljtfr-]/.test(letter)
      ? 0.36
      : /[mwMW@…]|[^\0-\u04ff]/u.test(letter)
        ? 1
        : /[A-Z]/.test(letter)
          ? 0.74
          : 0.6;
  return [...label(text)].reduce((sum, letter) => sum + ems(letter) * size, 0);
}
