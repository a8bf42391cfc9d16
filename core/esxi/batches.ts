/** ESXi refuses a command line of about 8 KB, and a path is seldom longer than 250 bytes. */
const MOST_PATHS = 24;

/** Splits a list of paths into those that one command can take, in order. */
export function inBatches(paths: readonly string[]): string[][] {
  const count = Math.ceil(paths.length / MOST_PATHS);
  return Array.from({ length: count }, (_, index) => paths.slice(index * MOST_PATHS, (index + 1) * MOST_PATHS));
}
