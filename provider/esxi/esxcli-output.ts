import { DOMParser, onErrorStopParsing, type Element } from "@xmldom/xmldom";

/** One structure of `esxcli --formatter=xml`. Field names ignore case and spaces, which vary between versions. */
export class Row {
  private readonly fields = new Map<string, Element>();

  constructor(structure: Element) {
    for (const field of childrenOf(structure)) {
      const [value] = childrenOf(field);
      if (value) this.fields.set(normalize(field.getAttribute("name") ?? ""), value);
    }
  }

  text(name: string): string {
    return this.field(name).textContent ?? "";
  }

  number(name: string): number {
    return Number(this.text(name));
  }

  flag(name: string): boolean {
    return this.text(name) === "true";
  }

  list(name: string): string[] {
    return childrenOf(this.field(name)).map((item) => item.textContent ?? "");
  }

  private field(name: string): Element {
    const field = this.fields.get(normalize(name));
    if (!field) throw new Error(`esxcli printed no field "${name}", only: ${[...this.fields.keys()].join(", ")}`);
    return field;
  }
}

/** The structures of an answer: those of its list, or the only one. */
export function parseRows(xml: string): Row[] {
  const output = new DOMParser({ onError: onErrorStopParsing }).parseFromString(xml, "text/xml").documentElement;
  if (output?.localName !== "output") throw new Error("esxcli printed no <output> element");
  return structuresIn(output).map((structure) => new Row(structure));
}

function structuresIn(element: Element): Element[] {
  return element.localName === "structure" ? [element] : childrenOf(element).flatMap(structuresIn);
}

function childrenOf(element: Element): Element[] {
  return [...element.childNodes].filter((node): node is Element => node.nodeType === node.ELEMENT_NODE);
}

function normalize(name: string): string {
  return name.replaceAll(" ", "").toLowerCase();
}
