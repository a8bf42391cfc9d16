import { Command } from "commander";
import { lazy } from "../core/lazy";
import { packageVersion } from "./package-root";

export const EXIT_BAD_INPUT = 2;

interface CommandModule {
  register(program: Command): void;
}

/** Each is a module in commands/ that exports `register`. */
// prettier-ignore
const COMMANDS = [
  "init",
  "import",
  "check",
  "render",
  "lock",
  "doctor",
  "graph",
  "preview",
  "up",
  "status",
  "ssh",
  "console",
  "logs",
  "kubeconfig",
  "down",
  "pulumi",
  "image",
  "snapshot",
  "roll",
  "backup",
  "restore",
  "recover",
];

/** With a command's name, only that command is loaded, so that it starts fast. */
export function keelsonProgram(firstWord?: string): Command {
  const program = new Command("keelson")
    .description("Machines, Kubernetes clusters and add-ons from one stack file")
    .showHelpAfterError("Run keelson --help for usage.")
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT_BAD_INPUT));
  const asked = COMMANDS.filter((name) => name === firstWord);
  // After a command's name, --version is that command's, or that of a program which it runs.
  if (asked.length === 0) program.version(packageVersion());
  for (const name of asked.length > 0 ? asked : COMMANDS) {
    lazy<CommandModule>(__filename, `./commands/${name}`)().register(program);
  }
  return program;
}
