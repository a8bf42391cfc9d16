import type { Driven } from "../../support/driven";
import type { Server } from "./server";
import type { Fault } from "./sweep";

/** Counts virsh's runs. The one that /faults/next names either fails, or takes effect and then loses its answer. */
const SHIM = `#!/bin/sh
[ "$(id -un)" = ops ] && read -r at kind </faults/next || exec /usr/bin/virsh "$@"
verbs=$(shift 3; printf %s "$*" | tr ';' '\\n' | awk '{ printf "%s ", $1 }')
count=$(flock /faults/next sh -c 'printf "%s.\\n" "$0" >>/faults/count; wc -l </faults/count' "$verbs")
[ "$count" = "$at" ] || exec /usr/bin/virsh "$@"
[ "$kind" != fail ] || { echo "error: a fault of the test's making" >&2; exit 1; }
/usr/bin/virsh "$@" >/dev/null 2>&1
echo "error: DROPPED-$kind" >&2
exit 1
`;

const READS =
  /^((list|dumpxml|dominfo|domstats|echo|capabilities|domcapabilities|version|snapshot-list|(pool|net)-(list|dumpxml|info|refresh)|vol-(list|dumpxml|info|path|download)) )+\.$/;

const ARM = `cat >/usr/local/bin/virsh; chmod +x /usr/local/bin/virsh
install -d /faults; echo "$0" >/faults/next; install -m 666 /dev/null /faults/count`;

/**
 * Runs an operation with a fault at virsh's `at`-th run, counted from 1. Gives the number of runs, and which only read.
 * Several servers count together, so they must share the folder /faults.
 */
export async function disturbVirsh(
  servers: readonly Server[],
  stack: Driven,
  { at, kind }: { at: number; kind: Fault },
  operation: () => Promise<unknown>,
) {
  for (const server of servers) await server.run(["sh", "-ec", ARM, `${at} ${kind}`], { input: SHIM });
  const error = await operation().then(() => undefined, String);
  stack.killed = false;
  const counts = await Promise.all(servers.map((server) => server.run("rm /usr/local/bin/virsh; cat /faults/count")));
  const sent = counts[0]!.split("\n").filter(Boolean);
  return { error, runs: sent.length, reads: sent.map((verbs) => READS.test(verbs)) };
}
