import { z } from "zod";
import { lost, port, sshFields, text } from "./fields";

export const esxiHostSchema = z.strictObject({
  kind: z.literal("esxi"),
  address: text.describe("The host's address, name or SSH alias."),
  port: port.optional().describe("Its SSH port."),
  user: text.default("root").describe("The login user."),
  datastore: text.describe("The datastore for machines and images."),
  ...sshFields,
  lost,
});

/** What a network can say about its ESXi side. */
export const esxiNetworkFields = {
  portGroup: z
    .union([text, z.record(z.string(), text)])
    .optional()
    .describe("For `existing` on ESXi: the port group, or a map from host to port group."),
};

export type EsxiHostSpec = z.output<typeof esxiHostSchema>;
