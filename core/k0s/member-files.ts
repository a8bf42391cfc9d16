import { createHash } from "node:crypto";
import type { K0sMemberInputs, K0sRole } from "../resources/k0s";
import type { K0sFile } from "../resources/k0s-nodes";
import { containerdFormatOf, hasLogins, registryFiles } from "./containerd";
import { PROXY_ENVIRONMENT, type ProxiedMember, renderProxyEnvironment } from "./proxy";
import { K0S_DATA } from "./service";
import { unitFile } from "./units";

/** Up to 1.35, k0s merges all drop-ins into this file, logins included, and lets every user read it. */
const MERGED_SETTINGS = "/run/k0s/containerd-cri.toml";

/** A file that Keelson has put on a member, as it is now. One that is gone, or is no plain file, has only its path. */
export interface PlacedFile {
  readonly path: string;
  readonly digest?: string;
  readonly mode?: string;
  readonly ownerId?: string;
}

type Settings = ProxiedMember & Pick<K0sMemberInputs, "registries" | "proxy" | "files" | "workloads">;

export function hasMemberFiles({ registries, proxy, files = [], workloads }: Settings): boolean {
  return (workloads && registries !== undefined) || proxy !== undefined || files.length > 0;
}

/** All that a member's settings put on it. `held` are its interface's addresses. A user's file wins over one of ours. */
export function memberFiles(member: Settings, k0sVersion: string, held: readonly string[]): K0sFile[] {
  const { role, workloads, registries, proxy, files = [] } = member;
  const ours: K0sFile[] = [];
  if (workloads && registries) {
    ours.push(...registryFiles(registries, k0sVersion));
    if (hasLogins(registries) && containerdFormatOf(k0sVersion) === 2) ours.push(...loginGuard(role));
  }
  if (proxy) {
    // Every user can ask systemd for a unit's own variables, but not for those in a file.
    ours.push(
      { path: PROXY_ENVIRONMENT, mode: "0600", content: renderProxyEnvironment(proxy, member, held) },
      unitFile(`k0s${role}.service.d/keelson-proxy.conf`, "[Service]", `EnvironmentFile=-${PROXY_ENVIRONMENT}`),
    );
  }
  return [...ours.filter(({ path }) => !files.some((file) => file.path === path)), ...files];
}

/** Has systemd close k0s's merged copy of the logins to other users, each time that k0s writes it. */
function loginGuard(role: K0sRole): K0sFile[] {
  const description = "Description=Keep registry logins in k0s's settings for containerd from other users";
  return [
    unitFile(
      `k0s${role}.service.d/keelson-logins.conf`,
      "[Unit]",
      "Wants=keelson-logins.path",
      "After=keelson-logins.path",
    ),
    unitFile(
      "keelson-logins.path",
      "[Unit]",
      description,
      `PartOf=k0s${role}.service`,
      "[Path]",
      `PathChanged=${MERGED_SETTINGS}`,
    ),
    unitFile(
      "keelson-logins.service",
      "[Unit]",
      description,
      "StartLimitIntervalSec=0",
      "[Service]",
      "Type=oneshot",
      // A chmod is a change too, so one that is not needed would start this again without end.
      `ExecStart=-find ${MERGED_SETTINGS} -perm /077 -exec chmod 600 {} +`,
    ),
  ];
}

export function digestOfFile(file: K0sFile): string {
  return "digest" in file ? file.digest : `sha256:${createHash("sha256").update(file.content).digest("hex")}`;
}

export function isInPlace(file: K0sFile, placed: readonly PlacedFile[]): boolean {
  const { digest, mode, ownerId } = placed.find(({ path }) => path === file.path) ?? {};
  // k0s hands some of its files to the users that its programs run as.
  const ownerIsRight = ownerId === "0" || file.path.startsWith(`${K0S_DATA}/`);
  return digest === digestOfFile(file) && mode === file.mode && ownerIsRight;
}
