import { z } from "zod";
import { k0sClusterSchema } from "./k0s";

export const clusterSchema = z.discriminatedUnion("kind", [k0sClusterSchema]);

export type ClusterSpec = z.output<typeof clusterSchema>;
