import { z } from "zod";
import { existingClusterSchema } from "./existing";
import { k0sClusterSchema } from "./k0s";

export const clusterSchema = z.discriminatedUnion("kind", [k0sClusterSchema, existingClusterSchema]);

export type ClusterSpec = z.output<typeof clusterSchema>;
