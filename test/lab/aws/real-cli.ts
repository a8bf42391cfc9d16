import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { conda, type ProjectOptions, scratch } from "../support";

/** A folder for the front of PATH, whose `aws` is the real CLI. Tokens still come from the stand-in, as no emulator checks one. */
export async function realAwsCli({ plugins }: ProjectOptions) {
  const [real, folder] = [join(await conda("awscli", ["awscli=2"]), "aws"), scratch("aws-cli")];
  const script = `#!/bin/sh
case "$*" in
  --version | "eks get-token "*) exec "${join(plugins!.aws!, "aws")}" "$@" ;;
  *) exec "${real}" "$@" ;;
esac
`;
  writeFileSync(join(folder, "aws"), script, { mode: 0o755 });
  return folder;
}
