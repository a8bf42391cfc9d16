import type { Command } from "commander";
import { bringUp } from "../engine/deploy";
import { operationCommand } from "../engine/operation-command";

export function register(program: Command): void {
  operationCommand(program.command("up").description("create or update everything in a stack"), bringUp);
}
