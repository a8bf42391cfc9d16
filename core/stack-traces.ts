/** Does work during which each new error records at most so many frames, since recording them takes time and memory. */
export function withTraceLimit<Result>(frames: number, work: () => Result): Result {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = frames;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}
