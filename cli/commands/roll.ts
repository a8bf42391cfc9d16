import { type Command, InvalidArgumentError, Option } from "commander";
import { setMaxListeners } from "node:events";
import { messageOf, UserError } from "../../core/errors";
import type { RollAction } from "../../core/k0s/roll";
import { Roll } from "../../provider/k0s/roll";
import type { RolledCluster } from "../../provider/k0s/roll/waits";
import { createContext } from "../../provider/plugin/context";
import { printable } from "../../provider/printable";
import { Shells } from "../../provider/ssh/pool";
import { DeployedStack } from "../deployed/stack";
import { locateStack, STACK_OPTION } from "../engine/stack-location";
import { clusterToRoll, refuseOtherKindsIn } from "../roll/cluster";
import { planText, progressText } from "../roll/text";
import { confirm, interruption, say } from "../terminal";
import { counted } from "../text";

interface Flags {
  readonly stack?: string;
  readonly run?: string;
  readonly reboot?: boolean;
  readonly abandon?: boolean;
  readonly yes?: boolean;
}

export function register(program: Command): void {
  const abandon = new Option("--abandon", "give up an unfinished roll, and uncordon the node at which it stopped");
  program
    .command("roll")
    .description("patch or reboot a k0s cluster's members one at a time: drain, act, wait until usable, uncordon")
    .argument("[cluster]", "by default the stack's only k0s cluster")
    .option("--run <command>", "a shell command to run on each member, as root", parseCommand)
    .option("--reboot", "reboot each member, after the command")
    .addOption(abandon.conflicts(["run", "reboot"]))
    .option(...STACK_OPTION)
    .option("-y, --yes", "do not ask before going ahead")
    .action(async (named: string | undefined, flags: Flags, command: Command) => {
      if (flags.run === undefined && !flags.reboot && !flags.abandon) {
        command.error("error: say what to do on each member: --run COMMAND, --reboot, or both");
      }
      refuseOtherKindsIn(locateStack(flags.stack).file, named);
      await DeployedStack.use(flags.stack, (stack) => rollCluster(stack, clusterToRoll(stack, named), flags));
    });
}

function parseCommand(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("Give --run once, and join commands with &&.");
  if (text.trim() === "") throw new InvalidArgumentError("The command is empty.");
  return text;
}

async function rollCluster(stack: DeployedStack, cluster: RolledCluster, flags: Flags): Promise<void> {
  // Key files in the stack are named from the project's root.
  process.chdir(stack.root);
  const signal = interruption();
  setMaxListeners(0, signal);
  const shells = new Shells(signal);
  const log = (severity: string, text: string): void => say(`${severity === "info" ? "" : "  "}${printable(text)}`);
  const context = createContext({ project: stack.project, stack: stack.name, config: {}, signal, shells, log });
  const action = { command: flags.run, reboot: flags.reboot === true };
  await Roll.holding(context, cluster, (roll) =>
    flags.abandon ? abandon(roll, cluster, flags) : run(roll, cluster, action, flags),
  )
    .catch((error: unknown) => Promise.reject(signal.aborted && !(error instanceof UserError) ? signal.reason : error))
    .finally(() => shells.disconnect());
}

async function run(roll: Roll, cluster: RolledCluster, action: RollAction, flags: Flags): Promise<void> {
  const plan = roll.plan(action);
  say(planText(cluster, action, plan));
  await agree(flags);
  try {
    await roll.run(action, plan, (machine, line) => console.log(`${machine} | ${line}`));
  } catch (error) {
    const next = roll.progress
      ? `${progressText(roll.progress)}\nTo go on, run the same again. To give up: keelson roll ${cluster.cluster} --abandon`
      : "Nothing was changed.";
    throw new UserError(`${printable(messageOf(error))}\n\n${next}`, { cause: error });
  }
  say(`Rolled ${counted(plan.done.length + plan.todo.length, "member")} of cluster ${cluster.cluster}.`);
}

async function abandon(roll: Roll, { cluster }: RolledCluster, flags: Flags): Promise<void> {
  if (!roll.progress) return say(`Cluster ${cluster} has no unfinished roll.`);
  say(`A roll began at ${roll.progress.began}. ${progressText(roll.progress)}`);
  say("It will be forgotten, and a node that it cordoned will take pods again.");
  await agree(flags);
  await roll.abandon();
  say("The roll was given up.");
}

async function agree({ yes }: Flags): Promise<void> {
  if (!yes && !(await confirm("Go ahead?"))) throw new UserError("Nothing was changed.");
}
