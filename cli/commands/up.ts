import type { Command } from "commander";
import { bringUp } from "../engine/deploy";
import { operationCommand, REFRESH_OPTION } from "../engine/operation-command";
import { POLICY_OPTION } from "../engine/policy";

export function register(program: Command): void {
  const up = program.command("up").description("create or update everything in a stack");
  operationCommand(up, bringUp);
  up.option(...REFRESH_OPTION)
    .option(...POLICY_OPTION)
    .option("--skip-doctor", "do not test hosts, sources and credentials first");
}
