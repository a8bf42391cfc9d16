import { basename } from "node:path/posix";
import { UserError } from "../../core/errors";

export function diskInOtherPool(path: string): UserError {
  return new UserError(
    `this disk exists already in another pool, as ${path}, and no blank one was made. To use it, give the disk that ` +
      `pool and \`adopt: ${basename(path)}\`. For a blank one, give the disk another name.`,
  );
}
