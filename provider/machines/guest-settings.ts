import { DISK_SCRIPT_PATH, diskScript, unmountCommand } from "../../core/cloud-init/disks";
import { LINK_FILE_PREFIX, linkFiles, NETPLAN_PATH, networkConfig, networkDigest } from "../../core/cloud-init/network";
import { toCloudYaml } from "../../core/cloud-init/yaml";
import { digestOf } from "../../core/names";
import { sameValue, sortedByKey } from "../../core/objects";
import { script } from "../../core/quoting";
import type { GuestSettings, MachineInputs } from "../../core/resources/machine";
import type { Context } from "../plugin/context";
import { asRoot, type Shell } from "../ssh/shell";
import { NETWORK_CHANGE_UNIT } from "./boot-report";
import type { VmPlan } from "./driver";
import { fixedAddress } from "./plan";

const SLOW_STEP = { timeoutSeconds: 600 };

/** Lines that start with `-` go, and lines that start with `+` come. Keys that we never added stay. */
const EDIT_KEYS = `set -eu
cd && mkdir -p -m 700 .ssh && cd .ssh && touch authorized_keys
umask 077
awk 'function blob(line) { return match(line, /AAAA[^ ]+/) ? substr(line, RSTART, RLENGTH) : line }
  !file { drop[blob($0)]; if (/^[+]/) add[++added] = substr($0, 2); next }
  !(blob($0) in drop)
  END { for (i = 1; i <= added; i++) print add[i] }' - file=1 authorized_keys >authorized_keys.keelson
mv authorized_keys.keelson authorized_keys`;

const WRITE_FILE = `set -eu; umask 077; mkdir -p "$(dirname "$1")"; cat >"$1.new"; chmod "$2" "$1.new"; mv "$1.new" "$1"; sync`;

/* eslint-disable no-restricted-syntax -- It removes only its own copy of the settings. */
/**
 * A file that netplan refuses is taken back, or the next boot would have no network. The arguments are the link files.
 * cloud-init must leave the network alone from now on, or it would give the NICs their first names again at each boot.
 */
const WRITE_NETPLAN = `set -eu
PATH=$PATH:/usr/sbin:/sbin
command -v netplan >/dev/null || { echo "the guest has no netplan, so only a rebuild changes its network" >&2; exit 1; }
file=${NETPLAN_PATH}
umask 077
touch $file && cp $file $file.before && cat >$file
netplan generate || { mv $file.before $file; exit 1; }
rm -f $file.before ${LINK_FILE_PREFIX}*.link
umask 022
while [ $# -gt 0 ]; do printf %s "$2" >"$1"; shift 2; done
[ ! -d /etc/cloud/cloud.cfg.d ] || echo 'network: {config: disabled}' >/etc/cloud/cloud.cfg.d/99-keelson-network.cfg
sync`;
/* eslint-enable no-restricted-syntax */

/** Detached, because a new address ends the connection that asked for it. The next login waits for it to end. */
const APPLY_NETPLAN = [
  "systemd-run",
  "--quiet",
  "--collect",
  `--unit=${NETWORK_CHANGE_UNIT}`,
  "--property=RuntimeMaxSec=300",
  ...script("sleep 1; netplan apply"),
];

const GROW_ROOT = `set -eu
for module in growpart resizefs; do cloud-init single --name $module --frequency always; done`;

/** What the guest should hold. */
export function settingsOf(inputs: MachineInputs, plan: VmPlan): GuestSettings {
  const shares = Object.entries(sortedByKey(inputs.shares ?? {})).map(([name, { mount, readOnly }]) => ({
    device: `share:${name}:${readOnly ? "ro" : "rw"}`,
    mount,
    sizeMiB: 0,
  }));
  const mounted = [...inputs.dataDisks.filter(({ mount }) => mount), ...shares];
  return {
    network: networkDigest(plan.nics),
    disks: digestOf(mounted.map(({ device, mount, sizeMiB }) => [device, mount, sizeMiB])),
    diskMiB: inputs.diskMiB,
    password: inputs.passwordHash ? digestOf(inputs.deployKey.privateKey, inputs.passwordHash) : "",
    sshKeys: inputs.sshKeys.map((key) => key.replace(/^.*?(AAAA\S+).*$/, "$1")),
    mounts: mounted.map(({ device, mount }) => `${device} ${mount}`),
    address: (plan.nics[0] && fixedAddress(plan.nics[0])) ?? "",
  };
}

export interface GuestChange {
  readonly shell: Shell;
  readonly inputs: MachineInputs;
  readonly plan: VmPlan;
  readonly held: GuestSettings;
  /** New NICs and disks arrive with a restart that is still to come. The guest's next boot finishes the change. */
  readonly restartFollows: boolean;
}

/** Changes keys, password, disks and network inside a running guest. Each step can be repeated. */
export async function changeGuest(context: Context, change: GuestChange): Promise<void> {
  const { shell, inputs, plan, held, restartFollows } = change;
  const wanted = settingsOf(inputs, plan);
  const step = (key: keyof GuestSettings, what: string, work: () => Promise<unknown>): Promise<unknown> =>
    sameValue(held[key], wanted[key]) ? Promise.resolve() : context.step(`${what} of ${inputs.name}`, work);

  await step("sshKeys", "change the login keys", () => {
    const edits = [...held.sshKeys.map((key) => `-${key}`), ...inputs.sshKeys.map((key) => `+${key}`)];
    return shell.output(script(EDIT_KEYS), { stdin: `${edits.join("\n")}\n` });
  });
  await step("password", "change the console password", () =>
    shell.output(asRoot(["chpasswd", "--encrypted"]), { stdin: `${inputs.user}:${inputs.passwordHash ?? "*"}\n` }),
  );
  await step("disks", "mount the data disks", () => changeDisks(change, wanted));
  if (!restartFollows)
    await step("diskMiB", "grow the root file system", () => shell.output(asRoot(script(GROW_ROOT)), SLOW_STEP));
  await step("network", "change the network settings", async () => {
    const links = Object.entries(linkFiles(plan.nics)).flat();
    await shell.output(asRoot(script(WRITE_NETPLAN, ...links)), {
      stdin: toCloudYaml({ network: networkConfig(plan.nics) }),
    });
    if (!restartFollows) await shell.output(asRoot(APPLY_NETPLAN));
  });
}

async function changeDisks({ shell, inputs, held, restartFollows }: GuestChange, wanted: GuestSettings): Promise<void> {
  const gone = held.mounts.filter((entry) => !wanted.mounts.includes(entry)).map((entry) => entry.replace(/^\S+ /, ""));
  for (const mount of gone.sort((outer, inner) => inner.length - outer.length)) {
    await shell.output(asRoot(unmountCommand(mount, restartFollows ? "at-restart" : "now")));
  }
  const stdin = diskScript(inputs.dataDisks, inputs.shares) || "#!/bin/sh\n";
  await shell.output(asRoot(script(WRITE_FILE, DISK_SCRIPT_PATH, "700")), { stdin });
  if (!restartFollows) await shell.output(asRoot([DISK_SCRIPT_PATH]), SLOW_STEP);
}

/** Does what the boot has left undone in a guest whose cloud-init is switched off. */
export async function mountDisks(context: Context, shell: Shell, inputs: MachineInputs): Promise<void> {
  if (!diskScript(inputs.dataDisks, inputs.shares)) return;
  await context.step(`mount the data disks of ${inputs.name}`, () =>
    shell.output(asRoot([DISK_SCRIPT_PATH]), SLOW_STEP),
  );
}
