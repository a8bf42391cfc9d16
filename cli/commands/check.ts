import { dirname, join } from "node:path";
import type { Command } from "commander";
import { formatMistake, StackMistakes } from "../../core/mistakes";
import { lockFileName } from "../../core/paths";
import { LockFile } from "../../provider/local/lock-file";
import type { Stack } from "../../stack/model";
import { readStack } from "../../stack/read";
import { sourceFromFile } from "../../stack/source-file";
import { summarize } from "../../stack/summary";
import { fileOrStack, STACK_OPTION } from "../engine/stack-location";
import { counted } from "../text";

export function register(program: Command): void {
  program
    .command("check")
    .description("validate a stack file, with no engine, passphrase or network")
    .argument("[file]", "the stack file, in place of --stack; its folder is the project's root")
    .option(...STACK_OPTION)
    .option("--json", "print the resolved stack, or its mistakes, as JSON")
    .action((file: string | undefined, { stack, json }: { stack?: string; json?: boolean }) =>
      (json ? printJson : printVerdict)(fileOrStack(file, stack)),
    );
}

/** A deployment reads the lock file only when it needs a pin, so that a broken one never stops a destroy. */
function checked(file: string): Stack {
  const stack = readStack(sourceFromFile(file));
  new LockFile(join(dirname(file), lockFileName(stack.stack))).verify();
  return stack;
}

function printVerdict(file: string): void {
  const { warnings, machines, clusters } = checked(file);
  for (const warning of warnings) console.error(`Warning: ${formatMistake(warning, file)}\n`);
  const count = (entries: object, noun: string): string => counted(Object.keys(entries).length, noun);
  console.log(`${file} is valid: ${count(machines, "machine")}, ${count(clusters, "cluster")}.`);
}

function printJson(file: string): void {
  try {
    console.log(JSON.stringify(summarize(checked(file)), null, 2));
  } catch (error) {
    if (error instanceof StackMistakes) console.log(JSON.stringify({ mistakes: error.mistakes }, null, 2));
    throw error;
  }
}
