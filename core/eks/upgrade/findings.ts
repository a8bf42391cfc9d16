/** One result of the checks before a change of versions. Its text ends with what to do. */
export interface Finding {
  readonly blocks: boolean;
  readonly text: string;
}

/** The cluster's version now, unless it is yet to be made, and after the update. */
export interface VersionStep {
  readonly from?: string;
  readonly to: string;
}

export function blocker(text: string): Finding {
  return { blocks: true, text };
}

export function warning(text: string): Finding {
  return { blocks: false, text };
}

export function isUpgrade({ from, to }: VersionStep): boolean {
  return from !== undefined && from !== to;
}

/** `forced` names one version, so that a setting that was left behind does not hide the next upgrade's blockers. */
export function verdictOn(
  findings: readonly Finding[],
  { to }: VersionStep,
  forced: string | undefined,
): { refusal?: string; warnings: string[] } {
  const blockers = forced === to ? [] : findings.filter(({ blocks }) => blocks);
  const warnings = findings
    .filter((finding) => !blockers.includes(finding))
    .map(({ blocks, text }) => (blocks ? `Overruled by forceUpgrade: ${text}` : text));
  if (blockers.length === 0) return { warnings };
  const lines = [`is not ready for ${to}:`, ...blockers.map(({ text }) => `  - ${text}`)];
  return { refusal: [...lines, `To go ahead anyway, set forceUpgrade: "${to}".`].join("\n"), warnings };
}

/** The first few, for a message. */
export function someOf(names: readonly string[]): string {
  const rest = names.length - 5;
  return names.slice(0, 5).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
