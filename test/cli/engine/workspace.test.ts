import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { locateStack } from "../../../cli/engine/stack-location";
import { Workspace } from "../../../cli/engine/workspace";
import { temporaryFolder } from "../../support/folders";

const PULUMI = `#!/bin/sh
case "$*" in
  version*) echo v3.277.0 ;;
  stack* | *--help*) ;;
  *) echo "$1 \${PULUMI_SKIP_CHECKPOINTS:-writes}" >>"$0.log" ;;
esac
`;

describe("a stack's workspace", () => {
  const folder = temporaryFolder();

  it("has Pulumi write the state after each step, except in a refresh, which changes no host", async () => {
    folder.write("bin/pulumi", PULUMI);
    folder.write("bin/pulumi-language-nodejs", "#!/bin/sh\n");
    folder.write("Pulumi.dev.yaml", "config: {}\n");
    Object.assign(process.env, { PATH: join(folder.path, "bin"), PULUMI_HOME: join(folder.path, "home") });
    const workspace = await Workspace.open(locateStack("dev", folder.path), { create: true, local: true });
    await workspace.operate("up", ["--refresh"]);
    for (const operation of ["refresh", "destroy"]) await workspace.operate(operation, []);
    assert.equal(
      readFileSync(join(folder.path, "bin/pulumi.log"), "utf8"),
      "up writes\nrefresh true\ndestroy writes\n",
    );
  });
});
