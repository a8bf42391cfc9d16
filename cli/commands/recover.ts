import type { Command } from "commander";
import { recoverState } from "../engine/lost-state";
import { locateStack, STACK_OPTION } from "../engine/stack-location";

export function register(program: Command): void {
  program
    .command("recover")
    .description("rebuild a lost state from the stack file and the marks on the hosts")
    .option(...STACK_OPTION)
    .option("--deployment <id>", "which one, if the hosts have the marks of several stacks of this name")
    .option("-y, --yes", "do not ask before going ahead")
    .action(async ({ stack, ...flags }: { stack?: string; deployment?: string; yes?: boolean }) => {
      process.exitCode = await recoverState(locateStack(stack), flags);
    });
}
