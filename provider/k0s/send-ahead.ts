import { K0S_FOLDER, K0S_MARK } from "../../core/k0s/service";
import { script } from "../../core/quoting";
import type { K0sNodeInputs } from "../../core/resources/k0s";
import type { Context } from "../plugin/context";
import { localCopy, upload } from "./files";
import { binaryFor } from "./install";
import { Member } from "./member";
import type { Survey } from "./survey";

// eslint-disable-next-line no-restricted-syntax -- It removes only our own upload and mark.
const TAKE_BACK = `set -e; rm -f -- "$1.next" ${K0S_MARK}.new ${K0S_MARK}; rmdir ${K0S_FOLDER} 2>/dev/null || true`;

/**
 * Copies k0s to the blank machines that wait for a new cluster's first controller, while that starts. A failure is
 * left for the machine's own join to meet and report.
 */
export async function sendBinaryAhead(context: Context, inputs: K0sNodeInputs): Promise<void> {
  const send = async (member: Member): Promise<void> => {
    const seen = await member.survey("files");
    if (seen.used || (seen.mark && !member.owns(seen))) return;
    // By this mark, a later run finds the copy on a machine that never gets to join.
    if (!seen.mark)
      await member.saveMark({ ...member.newMark(member.facts.nodeName ?? seen.hostname), provisional: true });
    const digest = binaryFor(inputs, member.name, seen);
    await upload(member, await localCopy(context, inputs, digest), `${seen.binaryPath}.next`, digest, "755");
  };
  const waiting = (inputs.followers ?? []).filter(({ running }) => running);
  await Promise.allSettled(waiting.map((facts) => send(new Member(context, inputs, facts))));
}

/** For a machine whose join never began. A k0s or k0s.yaml that lies there is still the user's. */
export async function takeBackBinary(member: Member, { binaryPath }: Survey): Promise<void> {
  await member.run(script(TAKE_BACK, binaryPath));
}
