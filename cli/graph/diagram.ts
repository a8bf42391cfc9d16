/** What is drawn, whatever the format. It reads from left to right, and links join neighbouring columns. */
export interface Diagram {
  readonly title: string;
  readonly panels: readonly Panel[];
  readonly links: readonly Link[];
}

export type Column = "networks" | "machines" | "clusters" | "workloads";

/** A stack of cards, such as a host with its machines. With no heading it has no frame. */
export interface Panel {
  readonly id: string;
  readonly column: Column;
  readonly heading?: { readonly title: string; readonly note?: string };
  readonly cards: readonly Card[];
}

export interface Card {
  readonly id: string;
  readonly title: string;
  /** A word beside the title. */
  readonly tag?: string;
  readonly lines: readonly Line[];
  readonly colour?: number;
}

export interface Line {
  readonly text: string;
  /** A link can end at a line that has an id. */
  readonly id?: string;
  readonly colour?: number;
}

/** Joins two panels, cards or lines. */
export interface Link {
  readonly from: string;
  readonly to: string;
  readonly colour?: number;
}

export type Part = Omit<Diagram, "title">;

const COLOURS = ["#0969da", "#bc4c00", "#1a7f37", "#8250df", "#bf3989", "#0e7490"];

/** Each network has a number, and its links and addresses share its colour. */
export function colourOf(index: number | undefined): string | undefined {
  return index === undefined ? undefined : COLOURS[index % COLOURS.length];
}

/** The lines that have something to say. */
export function linesOf(...texts: readonly (string | false | undefined)[]): Line[] {
  return texts.flatMap((text) => (text ? { text } : []));
}

/** Text on one line, of a length that a card can hold. */
export function label(text: string): string {
  const letters = [...text.replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\uFFFE\uFFFF]+/gu, " ")];
  return letters.length > 64 ? `${letters.slice(0, 63).join("")}…` : letters.join("");
}
