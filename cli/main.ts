import { UserError } from "../core/errors";
import { StackMistakes } from "../core/mistakes";
import { EXIT_BAD_INPUT, keelsonProgram } from "./program";

const EXIT_FAILURE = 1;

keelsonProgram(process.argv[2])
  .parseAsync()
  .catch((error: unknown) => {
    console.error(error instanceof UserError ? error.message : error);
    process.exitCode = error instanceof StackMistakes ? EXIT_BAD_INPUT : EXIT_FAILURE;
  });
