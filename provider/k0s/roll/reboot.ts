import { UserError } from "../../../core/errors";
import { script } from "../../../core/quoting";
import { Fatal, poll } from "../../concurrency";
import { CommandError } from "../../ssh/shell";
import type { Member } from "../member";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";
const LOOK = `cat ${BOOT_ID} && { systemctl is-system-running || true; }`;
const REBOOT = `[ "$(cat ${BOOT_ID})" != "$1" ] || systemctl reboot`;
/** A machine that goes down may leave its connection open and silent. */
const ANSWER_SECONDS = 15;
const REFUSAL_MS = 5000;

/** The id of the machine's present boot, once it answers and is not shutting down. */
export function awaitBoot(member: Member, timeoutSeconds: number): Promise<string> {
  const wait = { what: `${member.name} to answer`, timeoutSeconds, signal: member.context.signal };
  return poll(wait, () => bootIdOf(member));
}

/** Ends the boot that has this id, and waits for one with another. It reboots nothing if that has happened already. */
export async function reboot(member: Member, bootId: string, timeoutSeconds: number): Promise<void> {
  let asked: { readonly at: number; readonly refusal?: string } | undefined;
  await poll({ what: `${member.name} to boot again`, timeoutSeconds, signal: member.context.signal }, async () => {
    if ((await bootIdOf(member)) !== bootId) return true;
    asked ??= { refusal: await askForReboot(member, bootId), at: Date.now() };
    // A reboot that works may also cut short the command that asked for it.
    if (asked.refusal && Date.now() - asked.at > REFUSAL_MS) throw new Fatal(asked.refusal);
    throw new UserError("it has not rebooted, as its boot id is the same");
  });
  // A connection that holds a lock may not have noticed.
  member.shell.disconnect();
}

/** Gives systemctl's words if it fails. */
function askForReboot(member: Member, bootId: string): Promise<string | undefined> {
  return member.run(script(REBOOT, bootId), { timeoutSeconds: ANSWER_SECONDS }).then(
    () => undefined,
    (error: unknown) => (error instanceof CommandError ? error.message : Promise.reject(error)),
  );
}

async function bootIdOf(member: Member): Promise<string> {
  const answer = await member.run(script(LOOK), { timeoutSeconds: ANSWER_SECONDS }).catch((error: unknown) => {
    member.shell.disconnect();
    throw error;
  });
  const [bootId = "", state] = answer.split("\n");
  if (state === "stopping") throw new UserError("it is shutting down");
  return bootId;
}
