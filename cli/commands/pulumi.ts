import type { Command } from "commander";
import { locateStack, STACK_OPTION } from "../engine/stack-location";
import { Workspace } from "../engine/workspace";

const OPERATIONS = ["up", "preview", "refresh", "destroy"];

export function register(program: Command): void {
  program
    .command("pulumi")
    .description("run a Pulumi command with the stack's CLI, state and passphrase")
    .argument("<arguments...>", "such as: stack output, preview, or config set --secret --path keelson:secrets.NAME")
    .option(...STACK_OPTION)
    .allowUnknownOption()
    .action(run);
}

async function run([command = "", ...args]: string[], { stack }: { stack?: string }): Promise<void> {
  const location = locateStack(stack);
  // Secrets are set, and a preview is read, before the first `up`.
  const workspace = await Workspace.open(location, { create: ["config", "preview", "up"].includes(command) });
  const file = command === "config" ? ["--config-file", location.file] : [];
  const finished = OPERATIONS.includes(command)
    ? workspace.operate(command, args)
    : workspace.run([command, ...file, ...args]);
  process.exitCode = (await finished).code;
}
