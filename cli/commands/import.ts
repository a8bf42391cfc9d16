import type { Command } from "commander";
import { relative } from "node:path";
import { locateStack, STACK_OPTION } from "../engine/stack-location";
import { importInto, type ImportRequest } from "../import";

export function register(program: Command): void {
  program
    .command("import")
    .description("write stack entries for the VMs, disks and networks that a host has, and change no host")
    .argument("[host]", "one of keelson:hosts; with --from-terraform, by default all of them")
    .option(...STACK_OPTION)
    .option("--from-terraform <state>", "only what this Terraform state has; - reads it from standard input")
    .option("--vm <name>", "only this VM; may be repeated", (name, earlier: string[] = []) => [...earlier, name])
    .option("--dry-run", "print the entries, and leave the stack file as it is")
    .action(async (host: string | undefined, { stack, ...flags }: ImportRequest & { stack?: string }) => {
      console.log(await importInto(relative(".", locateStack(stack).file), { ...flags, host }));
    });
}
