/** A failure that the user can act on. It is shown as its message alone, never with a stack trace. */
export class UserError extends Error {
  /** The Pulumi SDK prints errors that carry this mark without their stack. */
  readonly __pulumiRunError = true;
  /** Once the program's top level has returned, the SDK prints this instead, whatever the mark. */
  override stack = this.message;
}

/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** One value that cannot be used. Whoever knows its key path turns this into a mistake. */
export class InvalidValue extends UserError {
  constructor(
    readonly problem: string,
    readonly fix: string,
  ) {
    super(`${problem}. ${fix}`);
  }
}
