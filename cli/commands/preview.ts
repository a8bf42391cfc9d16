import type { Command } from "commander";
import { previewUp } from "../engine/deploy";
import { operationCommand, REFRESH_OPTION } from "../engine/operation-command";
import { POLICY_OPTION } from "../engine/policy";

export function register(program: Command): void {
  const preview = program.command("preview").description("show what up would do, starting with what it would erase");
  operationCommand(preview, previewUp)
    .option(...REFRESH_OPTION)
    .option(...POLICY_OPTION);
}
