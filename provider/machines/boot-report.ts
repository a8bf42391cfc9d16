import { FIRST_STATUS_PATH } from "../../core/cloud-init/guest-scripts";
import { isRecord, parseJson } from "../../core/objects";
import { script } from "../../core/quoting";
import type { Shell } from "../ssh/shell";

/**
 * `first` is a new root disk's, with any restart that its user data asks for. `fresh` has not been waited for either.
 * A guest of an `earlier` boot has long been up, and any restart is its owner's affair.
 */
export type BootKind = "first" | "fresh" | "earlier";

/** Errors are what makes `cloud-init status` exit 1, and warnings what makes it exit 2. */
export interface BootReport {
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
  /** False where the guest's owner has switched cloud-init off. */
  readonly ran: boolean;
}

export const NO_REPORT: BootReport = { errors: [], warnings: [], ran: false };

/** The transient unit in which a guest applies new network settings. systemd removes its file when it ends. */
export const NETWORK_CHANGE_UNIT = "keelson-network-change.service";

/**
 * Reads what `cloud-init status --wait` reads, without the seconds that Python takes to start on a slow guest. sshd
 * starts after cloud-init, so a guest with no status by now runs none. A `power_state` restart comes from a child process
 * after the result is written, and logind may hold it back for a while. A login can outlive D-Bus in a shutdown, and then
 * only root can ask systemd.
 */
const AWAIT_CLOUD_INIT = `boot=$1 first=$2 patience=$3 status=/run/cloud-init/status.json
running() {
  [ -e $status ] && [ ! -e /run/cloud-init/result.json ] && return
  [ $boot != earlier ] && grep -qsx cloud-init /proc/[0-9]*/comm
}
restarting() {
  planned=$(sed -n 's/^USEC=//p' /run/systemd/shutdown/scheduled 2>/dev/null)
  [ -n "$planned" ] && [ $((planned / 1000000 - $(date +%s))) -lt $patience ] && return
  busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager \\
    PreparingForShutdown 2>/dev/null | grep -q true && return
  state=$(systemctl is-system-running 2>/dev/null)
  [ -n "$state" ] || state=$(sudo -n systemctl is-system-running 2>/dev/null)
  [ "$state" = stopping ] || { [ -z "$state" ] && [ -e /run/nologin ]; }
}
[ ! -e /run/systemd/transient/${NETWORK_CHANGE_UNIT} ] || { echo "the guest is still changing its network" >&2; exit 1; }
tries=0
while running; do
  tries=$((tries + 1))
  [ $tries -le 20 ] || { echo "SSH answers, and cloud-init is still running" >&2; exit 1; }
  sleep 1
done
if [ $boot != earlier ] && restarting; then echo "the guest is about to restart" >&2; exit 1; fi
[ ! -e $status ] || cat $status
if [ $boot = first ] && [ -r "$first" ]; then printf '\\f'; cat "$first"; fi`;

/** How cloud-init reports that a restart, which the user data asked for, ended it. */
const ENDED_BY_RESTART = /^sys\.exit\(|received SIGTERM|^failed stage modules-final|^Received signal 15/i;

/** Keelson's own boot command gives these NICs their names afterwards. */
const RENAMED_LATER = /^(Unable to rename interfaces|Failed to rename devices)/;

/** Fails while cloud-init or a change of the network is at work, or the guest is to restart within `timeoutSeconds`. */
export async function awaitCloudInit(shell: Shell, boot: BootKind, timeoutSeconds: number): Promise<BootReport> {
  const answer = await shell.output(
    script(AWAIT_CLOUD_INIT, boot, FIRST_STATUS_PATH, String(Math.ceil(timeoutSeconds))),
    { timeoutSeconds: 60 },
  );
  const statuses = answer.split("\f").map((json) => parseJson(json) as { v1?: Record<string, unknown> } | undefined);
  const stages = statuses.flatMap((status) => Object.values(status?.v1 ?? {})).filter(isRecord);
  const texts = (values: readonly unknown[]): string[] =>
    [...new Set(values.flat().map(String))].filter((text) => !ENDED_BY_RESTART.test(text)).map(withoutValues);
  return {
    errors: texts(stages.map((stage) => stage.errors ?? [])),
    warnings: texts(stages.flatMap((stage) => Object.values(stage.recoverable_errors ?? {}))).filter(
      (text) => !RENAMED_LATER.test(text),
    ),
    ran: statuses[0] !== undefined,
  };
}

/** cloud-init quotes whole commands and settings, as Python's lists and maps, and those may hold secrets. */
function withoutValues(message: string): string {
  return message.replace(/[[{]+['"][^]*/, "… (see /var/log/cloud-init.log in the guest)");
}
