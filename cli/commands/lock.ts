import type { Command } from "commander";
import { relative } from "node:path";
import { UserError } from "../../core/errors";
import { sourceFromFile } from "../../stack/source-file";
import { locateStack, STACK_OPTION } from "../engine/stack-location";
import { lockStack } from "../lock";

export function register(program: Command): void {
  program
    .command("lock")
    .description("pin the stack's images, k0s releases and charts in its lock file, and cache the charts")
    .argument("[file]", "the stack file, in place of --stack")
    .option(...STACK_OPTION)
    .option("--update", "move every pin to what its source, or the catalogue, has now")
    .action(async (given: string | undefined, { stack, update = false }: { stack?: string; update?: boolean }) => {
      const file = relative(".", locateStack(given ?? stack).file);
      const { path, lines, failures } = await lockStack(sourceFromFile(file), update);
      for (const line of lines) console.log(line);
      if (failures.length > 0) throw new UserError(failures.join("\n"));
      console.log(lines.length > 0 ? `Pinned in ${relative(".", path)}. Commit it.` : `${file} has nothing to pin.`);
    });
}
