const PREFIX = "keelson:fixed:";

/** Settings that AWS can change only by making another cluster, by their key in the stack file. */
export type FixedSettings = Readonly<Record<string, string>>;

/** The cluster carries them as tags, so that a later run can compare. */
export function fixedTags<Value>(settings: Readonly<Record<string, Value>>): Record<string, Value> {
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [PREFIX + key, value]));
}

/** Why the settings would replace the cluster that has these tags, if they would. */
export function replacementReason(settings: FixedSettings, tags: Readonly<Record<string, string>>): string | undefined {
  const changes = Object.entries(settings).flatMap(([key, value]) => {
    const before = tags[PREFIX + key];
    return before === undefined || before === value ? [] : [`${key} (from ${before} to ${value})`];
  });
  if (changes.length === 0) return undefined;
  return `cannot change ${changes.join(" or ")} in place. Put it back, or add a new cluster beside this one and move the workloads (docs/eks.md, Upgrades).`;
}
