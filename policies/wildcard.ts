/** Whether the whole text fits a pattern in which `*` stands for any characters, and `?` for one. */
export function matches(pattern: string, text: string): boolean {
  const source = pattern.replace(/\*+|[^\w]/g, (part) => {
    if (part.startsWith("*")) return ".*";
    return part === "?" ? "." : `\\${part}`;
  });
  return new RegExp(`^${source}$`, "s").test(text);
}
