import type { Command } from "commander";
import { UserError } from "../../core/errors";
import type { Deployed, DeployOptions } from "./deploy";
import { locateStack, STACK_OPTION, type StackLocation } from "./stack-location";

interface Flags {
  readonly stack?: string;
  readonly yes?: boolean;
  /** `down` has none of these three. */
  readonly refresh?: boolean;
  readonly skipDoctor?: boolean;
  readonly policy?: string;
}

export const REFRESH_OPTION = ["-r, --refresh", "first ask the hosts and clusters what was changed by hand"] as const;

/** Gives `up`, `preview` and `down` their common arguments: `[FILE] [--stack NAME] [--yes] [-- PULUMI-ARGUMENTS]`. */
export function operationCommand(
  command: Command,
  operation: (stack: StackLocation, options: DeployOptions) => Promise<Deployed>,
): Command {
  return command
    .usage("[options] [file] [-- pulumi arguments]")
    .argument("[arguments...]", "the stack file, as for --stack; after --, arguments for Pulumi")
    .option(...STACK_OPTION)
    .option("-y, --yes", "do not ask before going ahead")
    .action(async (words: string[], { stack, yes, refresh, skipDoctor, policy }: Flags) => {
      const dashes = process.argv.indexOf("--");
      const passed = dashes < 0 ? [] : process.argv.slice(dashes + 1);
      const named = [...words.slice(0, words.length - passed.length), ...(stack === undefined ? [] : [stack])];
      if (named.length > 1) throw new UserError(`Name one stack, not ${named.join(" and ")}.`);
      const pulumiArgs = [...(yes ? ["--yes"] : []), ...(refresh ? ["--refresh"] : []), ...passed];
      process.exitCode = (await operation(locateStack(named[0]), { pulumiArgs, doctor: !skipDoctor, policy })).code;
    });
}
