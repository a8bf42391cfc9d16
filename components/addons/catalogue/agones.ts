import { z } from "zod";
import type { KubernetesObject } from "../../../core/kubernetes/objects";
import { sortedByKey } from "../../../core/objects";
import { defineAddon } from "../entry";
import { objectName, port } from "../fields";

const gameServer = z.strictObject({
  image: z.string().min(1),
  /** The container's port. Agones gives each server a host port from 7000 to 8000. */
  port,
  protocol: z.enum(["UDP", "TCP", "TCPUDP"]).default("UDP"),
  env: z.record(z.string(), z.string()).optional(),
  /** The container's `resources`, as Kubernetes has them. */
  resources: z.partialRecord(z.enum(["requests", "limits"]), z.record(z.string(), z.string())).optional(),
});

/** Dedicated game servers, alone or in fleets. */
export const agones = defineAddon({
  chart: { repository: "https://agones.dev/chart/stable", name: "agones", version: "1.60.0" },
  namespace: "agones-system",
  options: {
    gameNamespace: objectName.default("game-servers"),
    gameServers: z.record(objectName, gameServer).default({}),
    fleets: z.record(objectName, gameServer.extend({ replicas: z.int().min(0) })).default({}),
    serviceType: z.enum(["ClusterIP", "NodePort", "LoadBalancer"]).optional(),
  },

  refuse(_options, cluster) {
    if (!cluster.fargateOnly) return undefined;
    return { problem: "game servers need host ports, which Fargate does not have", fix: "Add a node group." };
  },

  plan({ gameNamespace, gameServers, fleets, ...options }, { cluster }) {
    // Helm waits for a LoadBalancer Service to get an address, which it never does on a bare cluster.
    const serviceType = options.serviceType ?? (cluster.addons.includes("metallb") ? "LoadBalancer" : "ClusterIP");
    const object = (kind: string, name: string, spec: object): KubernetesObject => ({
      apiVersion: "agones.dev/v1",
      kind,
      metadata: { name, namespace: gameNamespace },
      spec,
    });
    return {
      namespaces: [{ name: gameNamespace }],
      values: {
        agones: { allocator: { service: { serviceType } }, ping: { http: { serviceType }, udp: { serviceType } } },
        gameservers: { namespaces: [gameNamespace] },
      },
      objects: [
        [
          ...Object.entries(gameServers).map(([name, server]) => object("GameServer", name, serverSpec(server))),
          ...Object.entries(fleets).map(([name, fleet]) =>
            object("Fleet", name, { replicas: fleet.replicas, template: { spec: serverSpec(fleet) } }),
          ),
        ],
      ],
    };
  },
});

function serverSpec({ image, port, protocol, env, resources }: z.output<typeof gameServer>): object {
  const container = {
    name: "game",
    image,
    ...(env && { env: Object.entries(sortedByKey(env)).map(([name, value]) => ({ name, value })) }),
    ...(resources && { resources }),
  };
  return {
    ports: [{ name: "default", portPolicy: "Dynamic", containerPort: port, protocol }],
    template: { spec: { containers: [container] } },
  };
}
