import { isRecord, own } from "../../core/objects";

/** A map in a k0sctl.yaml. It knows which of its keys were taken, so that nothing is left behind unsaid. */
export class Fields {
  private readonly left: Map<string, unknown>;
  private readonly children: Fields[] = [];

  constructor(
    value: unknown,
    readonly path: string,
    /** Shared by the whole file: what was not carried over, and what to do about it. */
    readonly dropped: string[],
  ) {
    this.left = new Map(Object.entries(isRecord(value) ? value : {}));
  }

  has(key: string): boolean {
    return !isEmpty(this.left.get(key));
  }

  take(key: string): unknown {
    const value = this.left.get(key);
    this.left.delete(key);
    return value ?? undefined;
  }

  text(key: string): string | undefined {
    return this.has(key) && typeof this.left.get(key) !== "object" ? String(this.take(key)) : undefined;
  }

  map(key: string): Fields {
    return this.child(isRecord(this.left.get(key)) ? this.take(key) : undefined, key);
  }

  list(key: string): unknown[] {
    return Array.isArray(this.left.get(key)) ? (this.take(key) as unknown[]) : [];
  }

  maps(key: string): Fields[] {
    return this.list(key).map((item, index) => this.child(item, `${key}[${index}]`));
  }

  /** Takes all that is left. */
  rest(): Record<string, unknown> {
    return Object.fromEntries([...this.left.keys()].map((key) => [key, this.take(key)]));
  }

  drop(key: string, advice: string): void {
    this.dropped.push(`${this.pathOf(key)}: ${advice}`);
  }

  /** Lists every key here and below that says something and was not taken. */
  dropRest(advice: Readonly<Record<string, string>>): void {
    for (const [key, value] of Object.entries(this.rest())) {
      if (!isEmpty(value)) this.drop(key, own(advice, key) ?? "Keelson has no such setting.");
    }
    for (const child of this.children) child.dropRest(advice);
  }

  private child(value: unknown, key: string): Fields {
    const child = new Fields(value, this.pathOf(key), this.dropped);
    this.children.push(child);
    return child;
  }

  private pathOf(key: string): string {
    return this.path ? `${this.path}.${key}` : key;
  }
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === "object" && Object.keys(value).length === 0);
}
