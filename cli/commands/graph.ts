import { type Command, Option } from "commander";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { codeOf, UserError } from "../../core/errors";
import { readStack } from "../../stack/read";
import { sourceFromFile } from "../../stack/source-file";
import { STACK_OPTION, stackFileOf } from "../engine/stack-location";
import { diagramOf } from "../graph";
import { renderMermaid } from "../graph/mermaid";
import { renderSvg } from "../graph/svg";

const FORMATS = { svg: renderSvg, mermaid: renderMermaid };

interface Flags {
  readonly stack?: string;
  readonly format?: keyof typeof FORMATS;
  readonly output?: string;
}

export function register(program: Command): void {
  program
    .command("graph")
    .description("draw a stack's hosts, machines, networks, clusters and add-ons")
    .argument("[file]", "the stack file, as for --stack")
    .option(...STACK_OPTION)
    .addOption(
      new Option("-f, --format <format>", "(default: mermaid for a .mmd file, else svg)").choices(Object.keys(FORMATS)),
    )
    .option("-o, --output <file>", "write it there, in place of standard output")
    .action((file: string | undefined, { stack, format, output }: Flags) => {
      const render = FORMATS[format ?? (/\.(mmd|mermaid)$/i.test(output ?? "") ? "mermaid" : "svg")];
      const picture = render(diagramOf(readStack(sourceFromFile(stackFileOf(file ?? stack)))));
      if (output === undefined) process.stdout.write(picture);
      else save(output, picture);
    });
}

function save(file: string, picture: string): void {
  try {
    const before = existsSync(file) ? readFileSync(file, "utf8") : "";
    if (/^(<svg |flowchart |$)/.test(before)) return writeFileSync(file, picture);
  } catch (error) {
    throw new UserError(`${file} cannot be written (${codeOf(error)}).`);
  }
  throw new UserError(`${file} exists and is not a picture, so it was left alone.`);
}
