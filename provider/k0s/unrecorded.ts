import type { K0sMember } from "../../core/resources/k0s";
import type { Context } from "../plugin/context";
import { uninstall } from "./install";
import { type ClusterName, Member } from "./member";
import { takeBackBinary } from "./send-ahead";

/**
 * A run that is killed during a join leaves k0s on a machine, and no node in the state to take it off. A machine that
 * cannot be asked is its node's to report, and holds up no delete.
 */
export async function removeUnrecorded(
  context: Context,
  cluster: ClusterName,
  leaving: readonly K0sMember[],
): Promise<void> {
  const members = leaving.filter(({ running }) => running).map((facts) => new Member(context, cluster, facts));
  const surveys = await Promise.all(members.map((member) => member.survey("files").catch(() => undefined)));
  context.signal.throwIfAborted();
  for (const [index, member] of members.entries()) {
    const seen = surveys[index];
    if (!seen?.mark?.provisional || !member.owns(seen)) continue;
    // A join's first step is to write its nonce.
    await (seen.mark.nonce === undefined ? takeBackBinary(member, seen) : uninstall(member));
  }
}
