import type { AdoptionInputs } from "../../resources/eks-checks";

/** Why the cluster cannot be taken as the stack describes it. Once a part is adopted, most of its differences are edits. */
export function adoptionRefusal(
  { cluster, entry, differences = [] }: Partial<AdoptionInputs>,
  before?: AdoptionInputs,
): string | undefined {
  if (before && cluster !== undefined && cluster !== before.cluster) {
    return `This entry has adopted the EKS cluster ${before.cluster}, and cannot turn to ${cluster}. Put the name back, and adopt ${cluster} in an entry of its own. Nothing was changed.`;
  }
  if (before && entry !== undefined && entry !== before.entry) {
    return `The EKS cluster ${cluster} was adopted as ${before.entry}. As ${entry} it would be adopted again, and then removed under its old name. Give its entry \`name: ${before.entry}\`. Nothing was changed.`;
  }
  const refused = differences.filter(({ part, lasting }) => lasting || !before?.parts.includes(part));
  if (refused.length === 0) return undefined;
  const later = refused.some(({ lasting }) => !lasting)
    ? " Adopt it as it is, and make your changes in the next up."
    : "";
  return [
    `The EKS cluster ${cluster} differs from the stack:`,
    ...refused.map(({ text }) => `  - ${text}`),
    `Nothing was changed.${later}`,
  ].join("\n");
}
