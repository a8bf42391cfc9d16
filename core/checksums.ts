/** The digest that a checksum list, in GNU or BSD form, gives for a file: `sha256:hex` or `sha512:hex`. */
export function digestFromChecksums(list: string, fileName: string): string | undefined {
  for (const line of list.split("\n").map((text) => text.trim())) {
    const gnu = /^(?<hex>[0-9a-f]+)(?:\s+\*?(?<name>.+))?$/i.exec(line);
    const { hex = "", name = fileName } =
      (gnu ?? /^SHA(?:256|512) ?\((?<name>.+)\) ?= ?(?<hex>[0-9a-f]+)$/i.exec(line))?.groups ?? {};
    const algorithm = hex.length === 64 ? "sha256" : hex.length === 128 ? "sha512" : undefined;
    if (algorithm && name.replace(/^\.\//, "") === fileName) return `${algorithm}:${hex.toLowerCase()}`;
  }
  return undefined;
}
