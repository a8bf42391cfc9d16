import * as z from "zod";
import { eksFields } from "../../components/eks/schema";
import { clusterFields } from "../schema/cluster-fields";

export { identities } from "../../components/eks/schema-identity";

export const eksClusterSchema = z.strictObject({ kind: z.literal("eks"), ...eksFields, ...clusterFields });

export type EksClusterSpec = z.output<typeof eksClusterSchema>;
