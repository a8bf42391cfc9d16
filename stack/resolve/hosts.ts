import type { HostConnection } from "../../core/connection";
import type { HostSpec } from "../schema/hosts";

/** The configuration that a host's provider gets. */
export function connectionOf(name: string, spec: HostSpec): HostConnection {
  const { lost, renamedFrom, serverId, password, privateKey, privateKeyFile, hostKey } = spec;
  const [host, login] = [
    { name, lost, renamedFrom, serverId },
    { password, privateKey, privateKeyFile, hostKey },
  ];
  if (spec.kind === "kvm") return { ...host, uri: spec.uri, ssh: login };
  return { ...host, ssh: { ...login, host: spec.address, port: spec.port, user: spec.user } };
}
