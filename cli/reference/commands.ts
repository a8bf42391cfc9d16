import { type Command, Help } from "commander";
import { keelsonProgram } from "../program";
import { markdownTable } from "./markdown";

const help = new Help();

/** The reference's section on commands, from the text of their `--help`. */
export function commandsSection(): string[] {
  return ["## Commands", ...keelsonProgram().commands.flatMap(describeCommand)];
}

function describeCommand(command: Command): string[] {
  if (command.commands.length > 0) return command.commands.flatMap(describeCommand);
  const rows = [
    ...command.registeredArguments.map((each) => [`\`${each.name()}\``, help.argumentDescription(each)]),
    ...command.options.map((each) => [`\`${each.flags}\``, help.optionDescription(each)]),
  ];
  const sentence = command.description().replace(/^./, (first) => first.toUpperCase());
  return [`### \`${help.commandUsage(command)}\``, `${sentence}.`, markdownTable(["Takes", "Meaning"], rows)];
}
