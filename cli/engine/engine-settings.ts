/** Pulumi's default is a few for each core, but our resources wait on hosts, each of which has a limit of its own. */
export const PARALLEL = 64;

/**
 * A refresh that runs the program would write the whole state after each resource. It changes no host, so one that is
 * killed loses nothing by writing only at its end, as a refresh without the program does.
 */
export function envFor(operation: string): Record<string, string> {
  return operation === "refresh" ? { PULUMI_SKIP_CHECKPOINTS: "true" } : {};
}
