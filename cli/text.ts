const SECONDS_IN = { day: 86_400, hour: 3600, minute: 60 };

/** Rows with their columns lined up. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, cell.length)));
  const padded = (cell: string, index: number): string => cell.padEnd(widths[index] ?? 0);
  return rows.map((row) => row.map(padded).join("  ").trimEnd());
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** In the largest unit that gives at least two. */
export function roughDuration(seconds: number): string {
  const [noun, length] = Object.entries(SECONDS_IN).find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return counted(Math.floor(seconds / length), noun);
}
