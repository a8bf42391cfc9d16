const LONGEST_NAME = 63;

/** The nearest thing to a text that can be a hostname. `kind` stands in for what cannot, and leads a bare number. */
export function nameLike(text: string, kind: string): string {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const name = cut(plain.replace(/[^a-z0-9]+/g, "-").replace(/^-/, ""), LONGEST_NAME);
  return /^\d*$/.test(name) ? cut(`${kind}-${name}`, LONGEST_NAME) : name;
}

/** Gives out names that nothing else in a section has. */
export class FreeNames {
  private readonly taken: Set<string>;

  constructor(
    private readonly kind: string,
    taken: Iterable<string>,
  ) {
    this.taken = new Set(taken);
  }

  take(text: string): string {
    const wanted = nameLike(text, this.kind);
    let name = wanted;
    for (let number = 2; this.taken.has(name); number++) {
      name = `${cut(wanted, LONGEST_NAME - `-${number}`.length)}-${number}`;
    }
    this.taken.add(name);
    return name;
  }
}

function cut(name: string, length: number): string {
  return name.slice(0, length).replace(/-$/, "");
}
