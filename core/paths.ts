/** Replaces a leading `~`, as a shell would. */
export function expandHome(path: string, home: string): string {
  return path === "~" || path.startsWith("~/") ? home + path.slice(1) : path;
}

/** The lock file of a stack, in the project's root. */
export function lockFileName(stack: string): string {
  return `keelson.${stack}.lock`;
}
