import * as z from "zod";
import { integer, port, text } from "../../../core/fields";
import type { KubernetesObject } from "../../../core/kubernetes/objects";
import { sortedByKey } from "../../../core/objects";
import { defineAddon } from "../entry";
import { agonesPorts, checkReachable, publicPlacement } from "../game-servers";
import { objectName, scalarText, serviceType } from "../../../core/kubernetes/fields";

const quantities = z.record(z.string(), scalarText);

/** Four pods each reserve this much of a node's disk, and 100 MiB more. The chart's 10000 fits one on a 20 GiB node. */
const LOGS = { persistentLogsSizeLimitMB: 500 };

const gameServer = z.strictObject({
  image: text.describe("The server's container image."),
  port: port.describe("The container's port. Agones gives each server a host port from 7000 to 8000."),
  protocol: z.enum(["UDP", "TCP", "TCPUDP"]).default("UDP").describe("The port's protocol."),
  env: z.record(z.string(), scalarText).optional().describe("Environment variables."),
  resources: z
    .strictObject({
      requests: quantities.optional().describe("What it is promised, such as `{ cpu: 100m }`."),
      limits: quantities.optional().describe("The most that it may use."),
    })
    .optional()
    .describe("The container's CPU and memory."),
});

const fleet = gameServer.extend({ replicas: integer(0, 100_000).describe("How many servers to keep ready.") });

/** Dedicated game servers, alone or in fleets. */
export const agones = defineAddon({
  chart: { repository: "https://agones.dev/chart/stable", name: "agones", version: "1.60.0" },
  namespace: "agones-system",
  options: {
    gameNamespace: objectName.default("game-servers").describe("The namespace of the game servers and fleets."),
    gameServers: z.record(objectName, gameServer).default({}).describe("Single servers. A change restarts one."),
    fleets: z.record(objectName, fleet).default({}).describe("Sets of like servers. A change rolls through them."),
    serviceType: serviceType
      .optional()
      .describe("For the allocator and ping Services. By default `LoadBalancer` with MetalLB, else `ClusterIP`."),
  },
  plain: ["gameNamespace"],

  refuse(_options, cluster) {
    if (!cluster.fargateOnly) return undefined;
    return { problem: "game servers need host ports, which Fargate does not have", fix: "Add a node group." };
  },

  check: (_options, context) => checkReachable(context),

  plan({ gameNamespace, gameServers, fleets, ...options }, { cluster }) {
    // Helm waits for a LoadBalancer Service to get an address, which it never does on a bare cluster.
    const serviceType = options.serviceType ?? (cluster.addons.includes("metallb") ? "LoadBalancer" : "ClusterIP");
    const object = (kind: string, name: string, spec: object): KubernetesObject => ({
      apiVersion: "agones.dev/v1",
      kind,
      metadata: { name, namespace: gameNamespace },
      spec,
    });
    const servers = [...Object.values(gameServers), ...Object.values(fleets)];
    const placement = publicPlacement(cluster);
    return {
      ports: (values) => agonesPorts(values, cluster, servers),
      namespaces: [{ name: gameNamespace }],
      values: {
        agones: {
          // The hook that cleans up pulls an image from Docker Hub, whatever the registry.
          ...(cluster.eks?.isolated && { crds: { cleanupOnDelete: false } }),
          controller: LOGS,
          extensions: LOGS,
          allocator: { service: { serviceType } },
          ping: { http: { serviceType }, udp: { serviceType } },
        },
        gameservers: { namespaces: [gameNamespace] },
      },
      objects: [
        [
          ...Object.entries(gameServers).map(([name, server]) =>
            object("GameServer", name, serverSpec(server, placement)),
          ),
          ...Object.entries(fleets).map(([name, fleet]) =>
            object("Fleet", name, { replicas: fleet.replicas, template: { spec: serverSpec(fleet, placement) } }),
          ),
        ],
      ],
    };
  },
});

function serverSpec({ image, port, protocol, env, resources }: z.output<typeof gameServer>, placement: object): object {
  const container = {
    name: "game",
    image,
    ...(env && { env: Object.entries(sortedByKey(env)).map(([name, value]) => ({ name, value })) }),
    ...(resources && { resources }),
  };
  return {
    ports: [{ name: "default", portPolicy: "Dynamic", containerPort: port, protocol }],
    template: { spec: { containers: [container], ...placement } },
  };
}
