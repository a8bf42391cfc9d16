import type { MachineSettings } from "../machine-fields";
import { isRecord } from "../objects";
import type { AttachedDisk, GuestAccess } from "../resources/machine";
import type { KeyPair } from "../ssh-keys";
import { DISK_SCRIPT_PATH, diskScript } from "./disks";
import { eachBootCommand, firstBootCommands, LAST_SCRIPT, LAST_SCRIPT_PATH, lastScript } from "./guest-scripts";
import { inOwnGroup, mergeConfigs, SUDO_RULE } from "./merge";
import { type MimePart, writeMime } from "./mime";
import { type IdentifiedNic, linkFiles, networkConfig } from "./network";
import { CLOUD_CONFIG, type Config, readUserData, SCRIPT, type UserDataPart } from "./user-data";
import { toCloudYaml } from "./yaml";

export interface SeedFacts extends GuestAccess, Pick<MachineSettings, "shares"> {
  readonly instanceId: string;
  readonly hostname: string;
  readonly deployPublicKey: string;
  readonly hostKey: KeyPair;
  readonly guestAgent: string;
  readonly nics: readonly IdentifiedNic[];
  readonly dataDisks: readonly AttachedDisk[];
  readonly userData?: string;
  readonly wait?: boolean;
}

/** What cloud-init gets at a guest's first boot. `userData` holds the guest's private host key. */
export interface Seed {
  readonly metaData: Config;
  readonly networkConfig: Config;
  readonly userData: string;
  /** Only the seed of a guest that came from ESXi has it. */
  readonly vendorData?: string;
}

type OutgoingPart = Pick<MimePart, "type" | "headers" | "body">;

/** The settings that cloud-init gives to the image's own user. */
export const DEFAULT_USER_KEYS = ["password", "ssh_authorized_keys", "ssh_import_id"];

export function renderSeed(facts: SeedFacts): Seed {
  const parts = readUserData(facts.userData ?? "");
  return {
    metaData: { "instance-id": facts.instanceId, "local-hostname": facts.hostname },
    networkConfig: networkConfig(facts.nics),
    userData: mergesHere(parts) ? mergedHere(facts, parts) : mergedInGuest(facts, parts),
  };
}

/** Whether all of the configuration is in one cloud-config that can be read before the boot. */
export function mergesHere(parts: readonly UserDataPart[]): boolean {
  return parts.filter(({ kind }) => kind === "config").length <= 1 && parts.every(({ kind }) => kind !== "unseen");
}

function mergedHere(facts: SeedFacts, parts: readonly UserDataPart[]): string {
  const theirs = parts.find(({ kind }) => kind === "config")?.config ?? {};
  const ours = generatedConfig(facts, parts);
  const last = { path: LAST_SCRIPT_PATH, permissions: "0700", content: lastScriptFor(facts) };
  const merged = mergeConfigs({ ...ours, write_files: [...ours.write_files, last] }, theirs);
  const config = configPart({ ...merged, ...stayingOn(facts, parts) });
  const others = parts.filter(({ kind }) => kind !== "config");
  return others.length > 0 ? writeMime([...others, config]) : config.body.toString();
}

/**
 * The user's parts go first and unchanged, so that they merge among themselves as they would alone. Ours then fill in
 * what they left out. The login user gets our keys from the last script, since cloud-init would keep only one list.
 */
function mergedInGuest(facts: SeedFacts, parts: readonly UserDataPart[]): string {
  const { users, ssh_keys, ...rest } = generatedConfig(facts, parts);
  const [{ ssh_authorized_keys, lock_passwd, ...login } = {}] = users;
  const script = Buffer.from(lastScriptFor(facts));
  return writeMime([
    ...parts,
    configPart(rest, "list(prepend)+dict(no_replace,recurse_list)+str()"),
    configPart(
      { users: [inOwnGroup({ ...login, ...(!lock_passwd && { lock_passwd }) })] },
      "list(append)+dict(no_replace,recurse_list)+str()",
    ),
    configPart({ ssh_keys, ...stayingOn(facts, parts) }),
    { type: SCRIPT, headers: { "content-disposition": `attachment; filename="${LAST_SCRIPT}"` }, body: script },
  ]);
}

function lastScriptFor({ user, sshKeys, deployPublicKey }: SeedFacts): string {
  return lastScript(user, [...sshKeys, deployPublicKey]);
}

function configPart(config: Config, mergeType?: string): OutgoingPart {
  const body = Buffer.from(`#cloud-config\n${toCloudYaml(config)}`);
  return { type: CLOUD_CONFIG, headers: mergeType ? { "merge-type": mergeType } : {}, body };
}

function generatedConfig(
  facts: SeedFacts,
  parts: readonly UserDataPart[],
): Config & { users: Config[]; write_files: Config[] } {
  const { user, passwordHash, hostKey, nics } = facts;
  const disks = diskScript(facts.dataDisks, facts.shares);
  const links = Object.entries(linkFiles(nics)).map(([path, content]) => ({ path, content }));
  return {
    hostname: facts.hostname,
    manage_etc_hosts: "localhost",
    users: [
      {
        name: user,
        shell: "/bin/bash",
        sudo: SUDO_RULE,
        lock_passwd: passwordHash === undefined,
        ...(passwordHash && { hashed_passwd: passwordHash }),
        ssh_authorized_keys: [...facts.sshKeys, facts.deployPublicKey],
      },
    ],
    ...(expectsDefaultUser(parts) && { user: { name: user } }),
    disable_root: user !== "root",
    ssh_pwauth: false,
    ssh_deletekeys: true,
    ssh_keys: { ed25519_private: hostKey.privateKey, ed25519_public: hostKey.publicKey },
    // A later change of the network does not reach the seed, so cloud-init must never apply the seed's again.
    updates: { network: { when: ["boot-new-instance"] } },
    write_files: [...links, ...(disks ? [{ path: DISK_SCRIPT_PATH, permissions: "0700", content: disks }] : [])],
    bootcmd: [eachBootCommand()],
    runcmd: firstBootCommands(facts.guestAgent, nics),
  };
}

/** User data that lists no users counts on the image's own, whose place the login user takes. */
export function expectsDefaultUser(parts: readonly UserDataPart[]): boolean {
  const sets = (key: string): boolean => parts.some(({ config }) => (config[key] ?? undefined) !== undefined);
  return DEFAULT_USER_KEYS.some(sets) && !["users", "user"].some(sets);
}

export function switchesOff({ power_state: state }: Config): boolean {
  return isRecord(state) && ["poweroff", "halt"].includes(String(state.mode)) && state.condition !== false;
}

/** A machine that is waited for must come back, so it restarts where its user data would switch it off. */
function stayingOn({ wait = true }: SeedFacts, parts: readonly UserDataPart[]): Config {
  const last = parts.findLast(({ config }) => config.power_state);
  return wait && last?.kind === "config" && switchesOff(last.config)
    ? { power_state: { ...(last.config.power_state as Config), mode: "reboot" } }
    : {};
}
