import { UserError } from "../errors";

const keyPattern = /^[^\s="#][^\s="]*$/;
const linePattern = /^[ \t]*([^\s="]+)[ \t]*=[ \t]*(?:"([^"]*)"|([^\s"#]*))[ \t]*(?:#.*)?$/;

/** Whether a VMX can hold this key. Unlike values, keys have no escapes. */
export function isVmxKey(key: string): boolean {
  return keyPattern.test(key);
}

/** A VM's configuration file. Keys ignore case, and keep their first spelling and position. */
export class Vmx {
  private readonly entries = new Map<string, { key: string; value: string }>();

  /** `source` names the file in errors. They never quote a line, since guestinfo holds secrets. */
  static parse(text: string, source = "The VMX"): Vmx {
    const vmx = new Vmx();
    for (const [index, line] of text.split(/\r?\n/).entries()) {
      if (/^\s*(#|$)/.test(line)) continue;
      const [, key, quoted, bare] = linePattern.exec(line) ?? [];
      if (key === undefined) throw new UserError(`${source} is damaged: line ${index + 1} is not key = "value".`);
      vmx.set({ [key]: decode(quoted ?? bare ?? "") });
    }
    return vmx;
  }

  get(key: string): string | undefined {
    return this.entries.get(key.toLowerCase())?.value;
  }

  isTrue(key: string): boolean {
    return this.get(key)?.toLowerCase() === "true";
  }

  /** Every key, in lower case. */
  keys(): string[] {
    return [...this.entries.keys()];
  }

  /** Sets each value; `undefined` removes its key. */
  set(values: Readonly<Record<string, string | undefined>>): this {
    for (const [key, value] of Object.entries(values)) {
      if (!isVmxKey(key)) throw new UserError(`${JSON.stringify(key)} cannot be a VMX key.`);
      const id = key.toLowerCase();
      if (value === undefined) this.entries.delete(id);
      else this.entries.set(id, { key: this.entries.get(id)?.key ?? key, value });
    }
    return this;
  }

  /** Removes every key whose lower-case form matches. */
  remove(pattern: RegExp): this {
    for (const key of this.keys()) if (pattern.test(key)) this.entries.delete(key);
    return this;
  }

  copy(): Vmx {
    return new Vmx().set(Object.fromEntries([...this.entries.values()].map(({ key, value }) => [key, value])));
  }

  render(): string {
    return [...this.entries.values()].map(({ key, value }) => `${key} = "${encode(value)}"\n`).join("");
  }
}

function encode(value: string): string {
  return value.replace(
    /["|]|[^ -~\u0080-\uffff]/g,
    (char) => `|${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`,
  );
}

/** Escapes stand for bytes, so a run of them may spell one UTF-8 character. */
function decode(value: string): string {
  return value.replace(/(?:\|[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("|", ""), "hex").toString());
}
