// The entry of the one file that a package runs for `keelson check`.
import * as check from "./commands/check";
import { runCommands } from "./run";

runCommands([check]);
