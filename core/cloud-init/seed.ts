import { InvalidValue } from "../errors";
import { isRecord, own } from "../objects";
import { script } from "../quoting";
import type { AttachedDisk, GuestAccess } from "../resources/machine";
import type { KeyPair } from "../ssh-keys";
import { DISK_SCRIPT_PATH, diskScript } from "./disks";
import { type IdentifiedNic, networkConfig } from "./network";
import { parseCloudConfig, toCloudYaml } from "./yaml";

type Config = Record<string, unknown>;

export interface SeedFacts extends GuestAccess {
  readonly instanceId: string;
  readonly hostname: string;
  readonly deployPublicKey: string;
  readonly hostKey: KeyPair;
  readonly guestAgent: string;
  readonly nics: readonly IdentifiedNic[];
  readonly dataDisks: readonly AttachedDisk[];
  readonly userData?: string;
}

/** What cloud-init gets at a guest's first boot. `userData` holds the guest's private host key. */
export interface Seed {
  readonly metaData: Config;
  readonly networkConfig: Config;
  readonly userData: string;
}

/** Installs the agent only where the image lacks it, and never fails the boot of a guest without a mirror. */
const START_AGENT = `agent=$1
if ! systemctl cat "$agent" >/dev/null 2>&1 && ! command -v vmtoolsd >/dev/null; then
  if command -v apt-get >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    timeout 120 apt-get -q -o Acquire::Retries=0 update && timeout 300 apt-get -qy install "$agent"
  else
    timeout 300 dnf -qy install "$agent"
  fi
fi
systemctl start --no-block "$agent" || true`;

const RESERVED: Readonly<Record<string, string>> = {
  ssh_keys: "Keelson makes each guest's host key, so that it is known before the first login.",
  hostname: "The machine's name is its hostname.",
};

export function renderSeed(facts: SeedFacts): Seed {
  const config = merge(generatedConfig(facts), facts.userData ? readUserData(facts.userData) : {}) as Config;
  return {
    metaData: { "instance-id": facts.instanceId, "local-hostname": facts.hostname },
    networkConfig: networkConfig(facts.nics),
    userData: `#cloud-config\n${toCloudYaml({ ...config, users: mergeSameUsers(config.users as unknown[]) })}`,
  };
}

/** A user's cloud-config, if it can be merged into ours. */
export function readUserData(text: string): Config {
  const config = parseCloudConfig(text);
  for (const [key, reason] of Object.entries(RESERVED)) {
    if (key in config) throw new InvalidValue(`the cloud-config sets ${key}`, `Remove it. ${reason}`);
  }
  for (const key of ["users", "runcmd", "write_files"]) {
    if (!Array.isArray(config[key] ?? [])) throw new InvalidValue(`${key} is not a list`, "Write it as a list.");
  }
  return config;
}

function generatedConfig(facts: SeedFacts): Config {
  const { user, passwordHash, hostKey } = facts;
  const disks = diskScript(facts.dataDisks);
  return {
    hostname: facts.hostname,
    manage_etc_hosts: "localhost",
    users: [
      {
        name: user,
        shell: "/bin/bash",
        sudo: "ALL=(ALL) NOPASSWD:ALL",
        lock_passwd: passwordHash === undefined,
        ...(passwordHash && { hashed_passwd: passwordHash }),
        ssh_authorized_keys: [...facts.sshKeys, facts.deployPublicKey],
      },
    ],
    disable_root: user !== "root",
    ssh_pwauth: false,
    ssh_deletekeys: true,
    ssh_keys: { ed25519_private: hostKey.privateKey, ed25519_public: hostKey.publicKey },
    ...(disks && { write_files: [{ path: DISK_SCRIPT_PATH, permissions: "0700", content: disks }] }),
    runcmd: [script(START_AGENT, facts.guestAgent)],
  };
}

/** Lists add up, maps merge, and the user's value wins otherwise. cloud-init's own merging would replace lists. */
function merge(ours: unknown, theirs: unknown): unknown {
  if (Array.isArray(ours) && Array.isArray(theirs)) return [...ours, ...theirs];
  if (!isRecord(ours) || !isRecord(theirs)) return theirs ?? ours ?? null;
  const keys = new Set([...Object.keys(ours), ...Object.keys(theirs)]);
  return Object.fromEntries([...keys].map((key) => [key, merge(own(ours, key), own(theirs, key))]));
}

/** cloud-init would let a second entry for the login user replace the first, and lock us out. */
function mergeSameUsers([login, ...others]: readonly unknown[]): unknown[] {
  const same = (entry: unknown): boolean => isRecord(entry) && entry.name === (login as Config).name;
  return [others.filter(same).reduce(merge, login), ...others.filter((entry) => !same(entry))];
}
