/** The settings that concern a cluster that already runs. */
import * as z from "zod";
import { eksVersion } from "../../core/eks/fields";
import { matching } from "../../core/fields";
import { objectName } from "../../core/kubernetes/fields";

const nameInAws = matching(
  /^[A-Za-z0-9][\w-]{0,99}$/,
  "not a name that EKS gives",
  "Use letters, digits, dashes and underscores, and not an ARN.",
);

const adoptOptions = z.strictObject({
  name: nameInAws.optional().describe("Its name in AWS. Default: the cluster's `name`."),
  nodeGroups: z.record(objectName, nameInAws).optional().describe("Each group's name in AWS, where it is another."),
  onDestroy: z
    .enum(["keep", "delete"])
    .optional()
    .describe("What becomes of all that was adopted when it leaves the stack. Default: keep."),
});

/** `pulumi config set` writes a flag as text. */
const flagOrName = nameInAws.transform((text) => (/^(true|false)$/.test(text) ? text === "true" : text));

export const liveFields = {
  adopt: z
    .union([z.boolean(), flagOrName, adoptOptions])
    .optional()
    .describe("Take over a running cluster: `true`, its name in AWS, or options."),
  forceUpgrade: eksVersion.optional().describe("The version to run in spite of what the upgrade checks find."),
};
