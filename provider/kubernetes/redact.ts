import { printable } from "../printable";

const MASK = "[secret]";
/** A shorter secret counts only as a whole word, or it would turn up inside unrelated text. */
const SHORTEST_PART = 6;

const SECRET_NAME = /pass(?:word|wd|phrase)?|secret|token|credentials?|(?:api|access|private)[_-]?key/;
/** What looks like a credential, whoever holds it. The first group of each stays. */
const LIKELY_SECRETS = [
  /(:\/\/[^\s:@/]*:)[^\s@/]+(?=@)/g,
  /\b((?:Bearer|Basic) )[\w.~+/=-]{8,}/g,
  /\b()eyJ[\w-]+\.[\w-]+\.[\w-]+/g,
  new RegExp(`((?:${SECRET_NAME.source})(?:=|["']: ?))(?:"[^"]*"|'[^']*'|[^\\s,;&]+)`, "gi"),
];

export function isSecretName(name: string): boolean {
  return new RegExp(SECRET_NAME, "i").test(name);
}

/** Makes text from a cluster fit to print: with no secret, plain or encoded, and no orders for a terminal. */
export function redact(text: string, secrets: readonly string[]): string {
  const forms = secrets
    .flatMap((secret) => [secret, ...secret.split("\n")])
    .map((secret) => secret.trim())
    .filter(Boolean)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(Buffer.from(secret).toString()),
      new URLSearchParams({ "": secret }).toString().slice(1),
      Buffer.from(secret).toString("base64"),
    ]);
  let clean = printable(text);
  for (const form of [...new Set(forms)].sort((a, b) => b.length - a.length)) {
    const whole = (): RegExp => new RegExp(`(?<!\\w)${form.replace(/\W/g, "\\$&")}(?!\\w)`, "g");
    if (clean.includes(form)) clean = clean.replaceAll(form.length < SHORTEST_PART ? whole() : form, "\0");
  }
  return LIKELY_SECRETS.reduce((rest, pattern) => rest.replace(pattern, "$1\0"), clean).replaceAll("\0", MASK);
}
