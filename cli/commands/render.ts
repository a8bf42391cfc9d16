import type { Command } from "commander";
import { join, relative } from "node:path";
import { UserError } from "../../core/errors";
import { privateFolder } from "../../provider/local/private-folder";
import { readStack } from "../../stack/read";
import { sourceFromFile } from "../../stack/source-file";
import { fileOrStack, STACK_OPTION } from "../engine/stack-location";
import { renderStack } from "../render";

export function register(program: Command): void {
  program
    .command("render")
    .description("write what the stack would install, with no cluster or host, and with secrets masked")
    .argument("[file]", "the stack file, in place of --stack; its folder is the project's root")
    .option(...STACK_OPTION)
    .option("-o, --out <folder>", "where to write (default: .keelson/render/STACK beside the file)")
    .action(async (file: string | undefined, { stack: named, out }: { stack?: string; out?: string }) => {
      const stack = readStack(sourceFromFile(fileOrStack(file, named)));
      const folder = out ?? join(privateFolder(stack.root), "render", stack.stack);
      const { written, failures } = await renderStack(stack, folder);
      for (const path of written) console.log(relative(".", join(folder, path)));
      if (failures.length > 0) throw new UserError(["Some charts were not rendered:", ...failures].join("\n  "));
    });
}
