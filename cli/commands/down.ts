import type { Command } from "commander";
import { takeDown } from "../engine/deploy";
import { operationCommand } from "../engine/operation-command";

export function register(program: Command): void {
  operationCommand(
    program.command("down").description("remove everything in a stack but retained data disks"),
    takeDown,
  );
}
