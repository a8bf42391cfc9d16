import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Virsh } from "../../../provider/libvirt/virsh";
import { LocalShell } from "../../../provider/ssh/local-shell";
import { temporaryFolder } from "../../support/folders";

/** As virsh does, it goes on after a command that fails, and its exit code is that of the last. */
const VIRSH = `#!/bin/sh
echo run >>"$0.log"
domstate() { if [ "$1" = gone ]; then echo "error: failed to get domain '$1'" >&2; false; else echo "$1 runs"; fi; }
eval "$4"
`;

describe("queries that resources ask of virsh together", () => {
  const folder = temporaryFolder();
  async function ask(...names: string[]) {
    folder.write("virsh", VIRSH);
    process.env.PATH = `${folder.path}:${process.env.PATH}`;
    const virsh = new Virsh({ config: {}, host: new LocalShell("rack", new AbortController().signal) } as never);
    const answers = await Promise.all(
      names.map((name) => virsh.queryTogether(["domstate", name], ["echo", name]).catch(({ message }) => message)),
    );
    return { answers, runs: readFileSync(join(folder.path, "virsh.log"), "utf8").match(/run/g)!.length };
  }
  const answerFor = (name: string) => [`${name} runs`, name];

  it("take one process, and give each its own answers", async () => {
    assert.deepEqual(await ask("a", "b", "a"), { answers: ["a", "b", "a"].map(answerFor), runs: 1 });
  });

  it("fail only for the one that libvirt refuses", async () => {
    const { answers } = await ask("a", "gone", "b");
    assert.deepEqual(answers, [answerFor("a"), "failed to get domain 'gone'", answerFor("b")]);
  });

  it("are not repeated for one that asked alone", async () => {
    assert.deepEqual(await ask("gone"), { answers: ["failed to get domain 'gone'"], runs: 1 });
  });
});
