import { type Command, InvalidArgumentError } from "commander";
import { messageOf, UserError } from "../../core/errors";
import { checkSnapshotName, formatTime } from "../../core/snapshots/stamp";
import { chooseSnapshot } from "../../core/snapshots/survey";
import { createSnapshot, deleteSnapshot, listSnapshots } from "../../provider/snapshots/commands";
import { planRevert, revert } from "../../provider/snapshots/revert";
import { STACK_OPTION } from "../engine/stack-location";
import { openSession } from "../snapshot/session";
import { createdText, listText, revertText } from "../snapshot/text";
import { confirm } from "../terminal";

interface Flags {
  readonly stack?: string;
  readonly yes?: boolean;
  readonly without?: string[];
  readonly freeze?: boolean;
}

export function register(program: Command): void {
  const snapshot = program.command("snapshot").description("take all of a machine's disks at one instant, and go back");
  const verb = (name: string, description: string): Command =>
    snapshot
      .command(name)
      .description(description)
      .argument("<machine>", "its name in the stack")
      .option(...STACK_OPTION)
      .option("-y, --yes", "do not ask before going ahead");

  verb("create", "take a snapshot, with the file systems frozen if the guest has an agent")
    .argument("[name]", "by default the time", parseName)
    .option("--without <disk>", "leave a disk out; may be repeated", (disk, all?: string[]) => [...(all ?? []), disk])
    .option("--no-freeze", "leave the file systems running, so that the snapshot is as after a power cut")
    .action(create);
  verb("list", "show the snapshots, the oldest first").argument("[name]", "by default all").action(list);
  verb("revert", "erase what was written to the disks since a snapshot")
    .argument("[name]", "by default the newest")
    .action(goBack);
  verb("delete", "erase a snapshot, and leave the disks as they are").argument("<name>", "its name").action(erase);
}

async function create(machine: string, name: string | undefined, { stack, without, freeze }: Flags): Promise<void> {
  const { subject, run } = await openSession(stack, machine, "changes");
  console.log(
    createdText(machine, await run((context) => createSnapshot(context, subject, { name, without, freeze }))),
  );
}

async function list(machine: string, name: string | undefined, { stack }: Flags): Promise<void> {
  const { subject, run } = await openSession(stack, machine, "reads");
  console.log(listText(machine, await run((context) => listSnapshots(context, subject)), name));
}

/** The host's lock is not held while the question waits. */
async function goBack(machine: string, name: string | undefined, { stack, yes }: Flags): Promise<void> {
  const { subject, run, remember } = await openSession(stack, machine, "reverts");
  const plan = await run((context) => planRevert(context, subject, name));
  console.log(revertText(subject, plan));
  if (!yes && !(await confirm(`Revert ${machine} to ${plan.snapshot.name}?`)))
    throw new UserError("Nothing was changed.");
  await run((context) => revert(context, subject, plan, remember));
  console.log(`Reverted ${machine} to ${plan.snapshot.name}.`);
}

/** A script has named the snapshot, and is not asked. */
async function erase(machine: string, name: string, { stack, yes }: Flags): Promise<void> {
  const { subject, run } = await openSession(stack, machine, "changes");
  if (!yes && process.stdin.isTTY) {
    const { takenAt } = chooseSnapshot(await run((context) => listSnapshots(context, subject)), machine, name);
    const question = `Erase the snapshot ${name} of ${machine}, of ${formatTime(takenAt)}?`;
    if (!(await confirm(question))) throw new UserError("Nothing was changed.");
  }
  await run((context) => deleteSnapshot(context, subject, name));
  console.log(`Deleted the snapshot ${name} of ${machine}.`);
}

function parseName(name: string): string {
  try {
    checkSnapshotName(name);
    return name;
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}
