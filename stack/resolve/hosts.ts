import type { HostConnection } from "../../core/connection";
import type { HostLayout } from "../../core/layout";
import { isInMaintenance } from "../../core/maintenance";
import { matchKind } from "../../core/names";
import type { HostSpec } from "../schema/hosts";

/** The configuration that a host's provider gets. */
export function connectionOf(name: string, spec: HostSpec): HostConnection {
  const { lost, renamedFrom, serverId, password, privateKey, privateKeyFile, hostKey } = spec;
  const { uri, ssh } = matchKind<HostSpec, Pick<HostConnection, "uri" | "ssh">>(spec, {
    kvm: ({ uri }) => ({ uri }),
    esxi: ({ address, port, user }) => ({ ssh: { host: address, port, user } }),
  });
  const login = { password, privateKey, privateKeyFile, hostKey, ...ssh };
  return { name, lost, maintenance: isInMaintenance(spec) || undefined, renamedFrom, serverId, uri, ssh: login };
}

export function hostLayoutOf(name: string, spec: HostSpec): HostLayout {
  const { lost, renamedFrom, privateKey, pools } = spec;
  const { uri, maintenance } = connectionOf(name, spec);
  return { name, at: ["hosts", name], lost, maintenance, renamedFrom, privateKey, pools, uri };
}
