import { stripVTControlCharacters } from "node:util";

/** Text from another machine, without anything that a terminal would take for an order. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\n\t\P{Cc}]/gu, "");
}
