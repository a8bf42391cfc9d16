import { lazy } from "../core/lazy";
import { type CommandModule, runCommands } from "./run";

/** Each is a module in commands/ that exports `register`. */
// prettier-ignore
const COMMANDS = [
  "init",
  "check",
  "render",
  "lock",
  "doctor",
  "graph",
  "preview",
  "up",
  "status",
  "ssh",
  "logs",
  "kubeconfig",
  "down",
  "pulumi",
  "image",
  "backup",
  "restore",
  "recover",
];

// Only the command that was asked for is loaded, so that it starts fast.
const asked = COMMANDS.filter((name) => name === process.argv[2]);
runCommands(
  (asked.length > 0 ? asked : COMMANDS).map((name) => lazy<CommandModule>(__filename, `./commands/${name}`)()),
);
