import { z } from "zod";
import { clusterFields } from "./cluster-fields";
import { text } from "./fields";

export const k0sClusterSchema = z.strictObject({
  kind: z.literal("k0s"),
  version: text.describe("The k0s release, such as `v1.36.3+k0s.2`."),
  controllers: z.array(text).min(1).describe("Machines, or groups of them."),
  workers: z.array(text).default([]).describe("Machines, or groups of them."),
  ...clusterFields,
});

export type K0sClusterSpec = z.output<typeof k0sClusterSchema>;
