import { UserError } from "./errors";

/** Makes one word of a POSIX shell command, whatever the text holds. */
export function shellWord(text: string): string {
  if (text.includes("\0")) throw new UserError("A command cannot hold a NUL character.");
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** The one place where an argument list becomes a command line. */
export function shellCommand(argv: readonly string[]): string {
  return argv.map(shellWord).join(" ");
}

/** Runs a fixed script. Text from users goes in `args`, and reaches it as `$1`, `$2` and so on. */
export function script(source: string, ...args: readonly string[]): string[] {
  return ["sh", "-c", source, "sh", ...args];
}
