import { createRequire } from "node:module";
import { constants } from "node:os";
import { join } from "node:path";
import { UserError } from "../../core/errors";

/** `runtime.options` of a Pulumi.yaml or PulumiPolicy.yaml. */
export type RuntimeOptions = Readonly<Record<string, unknown>>;

export interface NodeCommand {
  /** Arguments for `node`, up to and including the SDK's script. */
  readonly args: string[];
  readonly env: Record<string, string>;
}

/** How to start one of the SDK's `cmd/` scripts, from the copy of the SDK that the program in `directory` uses. */
export function nodeCommand(script: string, directory: string, options: RuntimeOptions): NodeCommand {
  const env: Record<string, string> = {};
  if (String(options.typescript ?? true) === "true") env.PULUMI_NODEJS_TYPESCRIPT = "true";
  if (typeof options.tsconfig === "string") env.PULUMI_NODEJS_TSCONFIG_PATH = options.tsconfig;
  return { args: [...splitWords(String(options.nodeargs ?? "")), locate(script, directory)], env };
}

function locate(script: string, directory: string): string {
  try {
    return createRequire(join(directory, "index.js")).resolve(`@pulumi/pulumi/cmd/${script}`);
  } catch {
    throw new UserError(`The Pulumi SDK is not installed for ${directory}. Run "npm install" there.`);
  }
}

const piece = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^\s'"\\]+)/gs;
const word = new RegExp(`(?:${piece.source})+`, "gs");

/** Splits `nodeargs` as a shell would: at white space, with quotes and backslashes, and with no expansion. */
export function splitWords(text: string): string[] {
  if (text.replace(word, "").trim() !== "") throw new UserError(`nodeargs has an unfinished quote: ${text}`);
  const unquote = (_: string, single?: string, double?: string, escaped?: string, plain?: string): string =>
    single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? plain ?? "";
  return (text.match(word) ?? []).map((found) => found.replace(piece, unquote));
}

/** A process's end as one number, in the shell's convention. */
export function exitCode(code: number | null, signal: NodeJS.Signals | null): number {
  return code ?? 128 + (signal ? constants.signals[signal] : 0);
}
