import { InvalidValue } from "./errors";

/** How to log in. Whatever is left out comes from `~/.ssh/config`, the agent and `known_hosts`. */
export interface SshOptions {
  readonly port?: number;
  readonly user?: string;
  /** The key itself. With one, no other key is tried. */
  readonly privateKey?: string;
  readonly privateKeyFile?: string;
  /** Sent as a password or by keyboard-interactive, once. With one, no key is tried unless it is named. */
  readonly password?: string;
  /** The server's public key, or its `SHA256:` fingerprint. With one, `known_hosts` is not read. */
  readonly hostKey?: string;
  readonly knownHostsFile?: string;
}

export interface SshTarget extends SshOptions {
  /** An address, a name, or an alias from `~/.ssh/config`. */
  readonly host: string;
}

/** The configuration of one `keelson` provider. With neither `uri` nor `ssh.host` it stands for this computer. */
export interface HostConnection {
  /** What the stack calls this host; messages start with it. */
  readonly name?: string;
  /** A libvirt URI. Its SSH part says where to log in. */
  readonly uri?: string;
  readonly ssh?: Partial<SshTarget>;
  /** The host is gone for good: its resources leave the state with no contact. */
  readonly lost?: boolean;
  /** Its machines are shut down, and then it is not contacted. Never false. */
  readonly maintenance?: boolean;
  /** What the stack called this host before. */
  readonly renamedFrom?: string;
  /** The id that the server must have, in place of the one in the state. */
  readonly serverId?: string;
  /** Makes this the provider for one Kubernetes cluster. */
  readonly kubeconfig?: string;
}

/** How the deployer logs in to a machine. */
export interface Login extends SshTarget {
  /** The hypervisor to jump through, for a guest on that host's own network. */
  readonly through?: HostConnection;
}

export interface LibvirtUri {
  readonly scope: "system" | "session";
  /** The URI to use on the host itself. */
  readonly local: string;
  readonly ssh?: SshTarget;
}

const URI_FIX = "Write qemu:///system, qemu:///session or qemu+ssh://user@host/system.";

export function parseLibvirtUri(uri: string): LibvirtUri {
  const url = URL.canParse(uri) ? new URL(uri) : undefined;
  const scope = url?.pathname.slice(1);
  const remote = url?.protocol === "qemu+ssh:" && url.hostname !== "";
  if (
    !url ||
    !(remote || (url.protocol === "qemu:" && url.host === "")) ||
    (scope !== "system" && scope !== "session")
  ) {
    throw new InvalidValue("not a libvirt URI that Keelson can use", URI_FIX);
  }
  const { keyfile, known_hosts, socket, ...others } = Object.fromEntries(url.searchParams);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw new InvalidValue(
      `the parameter ${unknown} is not supported`,
      "Use only keyfile, known_hosts and socket. Host keys are always verified; `hostKey` pins one.",
    );
  }
  const local = `qemu:///${scope}${socket ? `?socket=${encodeURIComponent(socket)}` : ""}`;
  if (!remote) return { scope, local };
  return { scope, local, ssh: { ...targetOf(url), privateKeyFile: keyfile, knownHostsFile: known_hosts } };
}

/** Reads `host`, `user@host` or `user@host:port`. */
export function parseSshDestination(destination: string): SshTarget {
  const text = `ssh://${destination.replace(/^ssh:\/\//, "")}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.hostname || url.pathname !== "" || url.search !== "" || url.hash !== "") {
    throw new InvalidValue("not an SSH destination", "Write user@host or user@host:port.");
  }
  return targetOf(url);
}

/** Where a provider logs in, or nothing for this computer. */
export function sshTargetOf({ uri, ssh }: HostConnection): SshTarget | undefined {
  const fromUri = uri === undefined ? undefined : parseLibvirtUri(uri).ssh;
  const host = fromUri?.host ?? ssh?.host;
  const given = Object.entries(ssh ?? {}).filter(([, value]) => value !== undefined);
  return host === undefined ? undefined : { ...fromUri, ...Object.fromEntries(given), host };
}

function targetOf(url: URL): SshTarget {
  if (url.password) {
    throw new InvalidValue("holds a password", "Take it out, and give `password: { secret: name }` instead.");
  }
  // Unlike decodeURIComponent, this leaves a stray percent sign as it is.
  const user = new URLSearchParams(`user=${url.username.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("user");
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: url.port ? Number(url.port) : undefined,
    user: user || undefined,
  };
}
