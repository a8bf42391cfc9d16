/**
 * Pulumi's SDK takes the trace of a blank `new Error()` for each of its promises and resources. Formatting those is most
 * of the time that a large stack takes to declare, and they would fill the state with paths into Keelson. Real errors,
 * which have a message, keep theirs.
 */
export function dropSdkTraces(): void {
  const format = Error.prepareStackTrace;
  if (!format || process.env.PULUMI_DEBUG_PROMISE_LEAKS) return;
  Error.prepareStackTrace = (error, frames): unknown => (error.message === "" ? "Error" : format(error, frames));
}
