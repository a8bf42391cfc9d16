import { spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { UserError } from "../../core/errors";
import { shellCommand } from "../../core/quoting";

export interface ProgramOptions {
  readonly cwd?: string;
  /** Added to this process's environment. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

export interface Finished {
  readonly code: number;
  readonly stderr: string;
}

/** The first executable of this name in `folders`. */
export function findProgram(name: string, folders = (process.env.PATH ?? "").split(delimiter)): string | undefined {
  return folders
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Runs a program that must succeed, with no input, and gives its standard output. */
export function capture(argv: readonly string[], { cwd, env }: ProgramOptions = {}): Promise<string> {
  const [program = "", ...args] = argv;
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const text = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (data: string) => (text.stdout += data));
  child.stderr.setEncoding("utf8").on("data", (data: string) => (text.stderr += data));
  return new Promise((resolve, reject) => {
    const fail = (cause: string): void => reject(new UserError(`${shellCommand(argv)} failed:\n${cause.trim()}`));
    child.on("error", (error) => fail(error.message));
    child.on("close", (code) => (code === 0 ? resolve(text.stdout) : fail(text.stderr.slice(-4000))));
  });
}

/** Runs a program on the user's terminal. Ctrl-C reaches it directly, and we wait while it finishes up. */
export function attach(
  [program = "", ...args]: readonly string[],
  { cwd, env }: ProgramOptions = {},
): Promise<Finished> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ["inherit", "inherit", "pipe"] });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (data: string) => {
    stderr = (stderr + data).slice(-65536);
    process.stderr.write(data);
  });
  const wait = (): void => undefined;
  const interrupt = (): boolean => child.kill("SIGINT");
  process.on("SIGINT", wait).on("SIGTERM", interrupt);
  return new Promise<Finished>((resolve, reject) => {
    child.on("error", (error) => reject(new UserError(`Cannot run ${program}: ${error.message}`)));
    child.on("close", (code) => resolve({ code: code ?? 1, stderr }));
  }).finally(() => process.off("SIGINT", wait).off("SIGTERM", interrupt));
}
