import * as z from "zod";
import { matching, text } from "./fields";
import { chooseFrom, type KeyPath, nearest, type Report } from "./mistakes";

/** Properties to set on the resources of one type that belong to a cluster. It costs what that change to them does. */
export interface Override {
  /** As a preview shows it, such as `aws:eks/nodeGroup:NodeGroup`. */
  readonly type: string;
  /** The resource's name, as a preview shows it. @default every resource of the type */
  readonly name?: string;
  /** Maps are merged, a list takes the place of a list, and `null` takes a property out. Any value may be an Output. */
  readonly set: Readonly<Record<string, unknown>>;
}

/** A resource that an override can reach. */
export interface Child {
  readonly type: string;
  readonly name: string;
  /** All that it takes. Left out where only its provider can tell. */
  readonly properties?: readonly string[];
}

const override = z.strictObject({
  type: matching(
    /^[\w-]+:[\w./-]+:\w+$/,
    "not a resource's type",
    "Write it as a preview's URNs have it, such as aws:eks/nodeGroup:NodeGroup.",
  ).describe("The resources' type, such as `aws:eks/nodeGroup:NodeGroup`."),
  name: text.optional().describe("One resource's name, as a preview shows it. Default: all of the type."),
  set: z
    .record(text, z.unknown())
    .refine((set) => Object.keys(set).length > 0, {
      message: "sets nothing",
      params: { fix: "Name a property, or remove this override." },
    })
    .describe("Its properties. Maps are merged, lists are replaced, and `null` takes one out."),
});

export const overridesField = z
  .array(override)
  .optional()
  .describe("Set any property of the cluster's resources. One that matches nothing is an error.");

/** A preview's table shortens `aws:eks/nodeGroup:NodeGroup` to `aws:eks:NodeGroup`. Either form will do. */
function isOfType({ type }: Child, wanted: string): boolean {
  return type === wanted || type.replace(/^(aws:\w+)\/\w+:/, "$1:") === wanted;
}

export function reaches({ type, name }: Override, child: Child): boolean {
  return isOfType(child, type) && (name === undefined || name === child.name);
}

/** Reports each override that matches nothing, or names a property that its resources lack. */
export function checkOverrides(
  overrides: readonly Override[],
  children: readonly Child[],
  at: KeyPath,
  report: Report,
): void {
  overrides.forEach((override, index) => {
    const { type, name, set } = override;
    const ofType = children.filter((child) => isOfType(child, type));
    const match = ofType.find((child) => reaches(override, child));
    if (ofType.length === 0) {
      const types = [...new Set(children.map((child) => child.type))].sort();
      const near = nearest(type, types);
      const known = `Its types are: ${types.join(", ") || "none"}.`;
      const fix = `${near ? `Did you mean ${near}?` : "Remove this override, or correct it."} ${known}`;
      report.mistake([...at, index, "type"], type, "matches nothing: the cluster has no resource of this type", fix);
    } else if (!match) {
      const fix = `Use one of: ${ofType.map((child) => child.name).join(", ")}.`;
      report.mistake([...at, index, "name"], name, `matches nothing: no ${type} of the cluster has this name`, fix);
    }
    const known = match?.properties;
    for (const key of known ? Object.keys(set).filter((given) => !known.includes(given)) : []) {
      report.mistake([...at, index, "set", key], undefined, `not a property of ${type}`, chooseFrom(key, known ?? []));
    }
  });
}
