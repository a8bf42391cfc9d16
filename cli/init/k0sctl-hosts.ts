import { hostAndPort } from "../../core/addresses";
import { UserError } from "../../core/errors";
import { RESERVED_FLAGS } from "../../core/k0s/service";
import type { Fields } from "./k0sctl-fields";

const ROLES = ["controller", "controller+worker", "single", "worker"];

export interface ConvertedHost {
  readonly name: string;
  readonly role: string;
  /** Its entry in `keelson:machines`. */
  readonly machine: object;
  /** Its entry in the cluster's `nodes`. */
  readonly node: Node;
  readonly runsWorkloads: boolean;
  readonly binary?: string;
}

interface Node {
  name?: string;
  labels?: Record<string, string>;
  taints?: string[];
  flags?: string[];
  kubeletArgs?: string[];
}

/** One of `spec.hosts`, or nothing if it cannot be a member. `rebase` makes a path fit the new project. */
export function convertHost(host: Fields, names: Set<string>, rebase: (path: string) => string): ConvertedHost[] {
  const role = host.text("role") ?? "";
  if (!ROLES.includes(role)) throw new UserError(`${host.path}.role must be one of: ${ROLES.join(", ")}.`);
  const way = ["ssh", "openSSH"].find((key) => host.has(key));
  if (!way || host.take("reset") === true) {
    const reason = way ? "it is marked for reset" : "Keelson reaches machines by SSH alone";
    host.dropped.push(`${host.path}: left out, since ${reason}.`);
    host.rest();
    return [];
  }
  const login = host.map(way);
  const address = login.text("address");
  if (!address) throw new UserError(`${login.path}.address is missing.`);
  // With openSSH, what is left out comes from ~/.ssh/config, as it does in Keelson.
  const user = login.text("user") ?? (way === "ssh" ? "root" : undefined);
  const port = Number(login.text("port") ?? 22);
  const keyPath = login.text("keyPath");
  const machine = {
    ssh: (user ? `${user}@` : "") + hostAndPort(address, port).replace(/:22$/, ""),
    privateKeyFile: keyPath && rebase(keyPath),
    hostKey: login.text("hostKey"),
    address: host.text("privateAddress"),
  };

  const flags = host.list("installFlags").map((flag) => String(flag).trim());
  const runsWorkloads = role !== "controller" || flags.some((flag) => /^--(enable-worker|single)(=true)?$/.test(flag));
  const untainted = host.take("noTaints") === true || role === "single" || flags.includes("--no-taints");
  const node = nodeOf(flags, host);
  const hostname = host.text("hostname");
  if (runsWorkloads && hostname) node.name = hostname.toLowerCase();
  if (runsWorkloads && role !== "worker" && !untainted) {
    node.taints = [...(node.taints ?? []), "node-role.kubernetes.io/control-plane:NoSchedule"];
  }
  if (role === "single")
    host.drop("role", "single keeps its data in SQLite. Keelson uses etcd, and cannot adopt that.");
  host.take("uploadBinary");
  const binary = host.text("k0sBinaryPath");
  const name = uniqueName(hostname, role === "worker" ? "worker" : "controller", names);
  return [{ name, role, machine, node, runsWorkloads, binary: binary && rebase(binary) }];
}

function nodeOf(flags: readonly string[], host: Fields): Node {
  const node: Node = {};
  for (const flag of flags) {
    const [, name = flag, given] = /^(--[\w-]+)(?:[= ]\s*(.*))?$/s.exec(flag) ?? [];
    const value = given?.replace(/^(["'])(.*)\1$/s, "$2");
    const items = (separator: RegExp): string[] => value?.split(separator).filter(Boolean) ?? [];
    if (name === "--labels") {
      node.labels = { ...node.labels, ...Object.fromEntries(items(/,/).map((label) => `${label}=`.split("=", 2))) };
    } else if (name === "--taints") node.taints = [...(node.taints ?? []), ...items(/,/)];
    else if (name === "--kubelet-extra-args") {
      for (const arg of items(/\s+/)) {
        const [key, setting] = arg.split("=");
        if (key === "--hostname-override") node.name = setting?.toLowerCase();
        else if (key === "--root-dir") host.drop("installFlags", `Keelson manages the kubelet's ${key}.`);
        else node.kubeletArgs = [...(node.kubeletArgs ?? []), arg];
      }
    } else if (!RESERVED_FLAGS.includes(name)) {
      node.flags = [...(node.flags ?? []), value === undefined ? name : `${name}=${value}`];
    } else if (!["--enable-worker", "--no-taints"].includes(name))
      host.drop("installFlags", `Keelson manages ${name}.`);
  }
  return node;
}

export function asHostname(text: string | undefined): string {
  return (text ?? "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 63)
    .replace(/^-|-$|^\d+$/g, "");
}

function uniqueName(hostname: string | undefined, role: string, taken: Set<string>): string {
  let name = asHostname(hostname);
  for (let number = 1; name === "" || taken.has(name); number++) name = `${role}-${number}`;
  taken.add(name);
  return name;
}
