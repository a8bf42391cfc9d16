import type { Command } from "commander";
import { resolve } from "node:path";
import { UserError } from "../../core/errors";
import { shellWord } from "../../core/quoting";
import { mergeKubeconfig, namedKubeconfig, usersKubeconfig, writeKubeconfig } from "../deployed/kubeconfig";
import { DeployedStack } from "../deployed/stack";
import { localFolder, STACK_OPTION } from "../engine/stack-location";
import { say } from "../terminal";

interface Flags {
  readonly stack?: string;
  readonly output?: string;
  readonly merge?: boolean;
  readonly context?: string;
}

export function register(program: Command): void {
  program
    .command("kubeconfig")
    .description("write a cluster's kubeconfig, readable by you alone, and print its path")
    .argument("<cluster>", "its name in the stack")
    .option(...STACK_OPTION)
    .option("-o, --output <file>", "where to write it, or - for standard output (default: a file in .keelson)")
    .option("--merge", "add it to kubectl's own file, or to --output, and keep every other context")
    .option("--context <name>", "the context's name (default: STACK-CLUSTER)")
    .action((name: string, flags: Flags) => DeployedStack.use(flags.stack, async (stack) => write(stack, name, flags)));
}

function write(stack: DeployedStack, cluster: string, { output, merge, context }: Flags): void {
  const name = context ?? `${stack.name}-${cluster}`;
  const text = namedKubeconfig(stack.cluster(cluster).kubeconfig, name, `${stack.project}/${stack.name}/${cluster}`);
  if (output === "-") {
    if (merge) throw new UserError("--merge needs a file, not standard output.");
    return void process.stdout.write(text);
  }
  const usual = merge ? usersKubeconfig() : localFolder(stack.root, "stacks", stack.name, `${cluster}.kubeconfig`);
  const file = resolve(output ?? usual);
  (merge ? mergeKubeconfig : writeKubeconfig)(file, text);
  say(`Use it with: kubectl ${merge && !output ? "" : `--kubeconfig ${shellWord(file)} `}--context ${shellWord(name)}`);
  console.log(file);
}
