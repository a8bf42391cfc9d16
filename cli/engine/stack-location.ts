import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { UserError } from "../../core/errors";
import { stackName } from "../../stack/source-file";

/** Which stack a command is about, and where its files are. */
export interface StackLocation {
  /** Such as `dev`. */
  readonly name: string;
  /** The name for Pulumi, which may start with an organization. */
  readonly reference: string;
  readonly file: string;
  /** The stack file's folder. */
  readonly root: string;
}

/** The flag that every command about a deployed stack takes. */
export const STACK_OPTION = [
  "-s, --stack <name-or-file>",
  "a stack's name, or its file (default: the one last brought up, else the only one, else dev)",
] as const;

const STACK_FILE = /^Pulumi\..+\.ya?ml$/;

/** Keelson's own git-ignored folder in a project. */
export const localFolder = (root: string, ...parts: string[]): string => join(root, ".keelson", ...parts);

/** Finds a stack by its name, in the project that holds `cwd`, or by the path of its file. */
export function locateStack(nameOrFile: string | undefined, cwd = process.cwd()): StackLocation {
  const project = projectRoot(cwd);
  const asked = nameOrFile ?? defaultStack(project);
  const isFile = /\.ya?ml$/.test(asked);
  const name = isFile ? stackName(asked) : asked.slice(asked.lastIndexOf("/") + 1);
  if (!/^(?!\.+$)[\w.-]{1,100}$/.test(name)) {
    throw new UserError(`"${name}" cannot be a stack's name. Use letters, digits, hyphens, underscores and dots.`);
  }
  const candidates = isFile
    ? [resolve(cwd, asked)]
    : ["yaml", "yml"].map((end) => join(project, `Pulumi.${name}.${end}`));
  const file = candidates.find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  if (!file) {
    const known = stackFiles(project).map(stackName).join(", ");
    throw new UserError(`There is no ${relative(cwd, candidates[0] ?? "")}.${known && ` The stacks here: ${known}.`}`);
  }
  return { name, reference: isFile ? name : asked, file, root: dirname(file) };
}

/** The file for a command that needs no deployed stack: a path as it was given, or the file of a named stack. */
export function stackFileOf(nameOrFile: string | undefined): string {
  if (nameOrFile !== undefined && /\.(ya?ml|json)$|^\.{0,2}\//.test(nameOrFile)) return nameOrFile;
  return relative(".", locateStack(nameOrFile).file);
}

/** The file for a command that takes a path or `--stack`. */
export function fileOrStack(file: string | undefined, stack: string | undefined): string {
  if (file !== undefined && stack !== undefined) throw new UserError(`Name one stack, not ${file} and ${stack}.`);
  return file ?? stackFileOf(stack);
}

function projectRoot(cwd: string): string {
  for (let folder = cwd; folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, "Pulumi.yaml")) || stackFiles(folder).length > 0) return folder;
  }
  return cwd;
}

function stackFiles(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => STACK_FILE.test(name));
  } catch {
    return [];
  }
}

function defaultStack(root: string): string {
  const record = localFolder(root, "selected");
  const selected = existsSync(record) && readFileSync(record, "utf8").trim();
  const [only, another] = stackFiles(root);
  if (selected) return /\.ya?ml$/.test(selected) ? join(root, selected) : selected;
  return only && !another ? stackName(only) : "dev";
}
