import { z } from "zod";
import { messageOf } from "../../core/errors";
import { parseSizeMiB } from "../../core/sizes";

/** A name that Kubernetes takes for a namespace, and for any other object. */
export const objectName = z
  .string()
  .regex(
    /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
    "not a Kubernetes name. Use up to 63 lower-case letters, digits and inner dashes.",
  );

export const port = z.int().min(1).max(65535);

export const sizeMiB = z.union([z.string(), z.number()]).transform((size, context) => {
  try {
    return parseSizeMiB(size);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error), input: size });
    return z.NEVER;
  }
});
