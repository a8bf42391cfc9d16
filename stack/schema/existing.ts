import { z } from "zod";
import { clusterFields } from "./cluster-fields";
import { hostname, matching, text } from "./fields";

export const existingClusterSchema = z.strictObject({
  kind: z.literal("existing"),
  kubeconfig: text.optional().describe("The path of a kubeconfig, or its text as `{ secret: name }`."),
  context: text.optional().describe("The kubeconfig's context. It can be left out only if there is just one."),
  fromStack: matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, "not a stack's name", "Write organization/project/stack.")
    .optional()
    .describe("Take the cluster from the outputs of another Keelson stack, `organization/project/stack`."),
  cluster: hostname.optional().describe("The cluster's name in `fromStack`. By default the same as here."),
  ...clusterFields,
});

export type ExistingClusterSpec = z.output<typeof existingClusterSchema>;
