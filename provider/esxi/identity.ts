import { type OnServer, onServer } from "../machines/server-id";
import { perHost } from "../per-host";
import type { ResourceType } from "../plugin/resource";
import { systemUuid } from "./commands";

const serverId = perHost(systemUuid);

/** A resource on an ESXi host. Two servers can share a datastore, so that alone does not tell them apart. */
export function onEsxi<Inputs, Outputs>(type: ResourceType<Inputs, Outputs>): ResourceType<Inputs, Outputs & OnServer> {
  return onServer(type, serverId);
}
