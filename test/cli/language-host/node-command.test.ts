import assert from "node:assert/strict";
import fc from "fast-check";
import { nodeCommand, splitWords } from "../../../cli/language-host/node-command";
import { shellCommand } from "../../../core/quoting";

describe("the language host's node command", () => {
  it("splits nodeargs as a shell does", () => {
    assert.deepEqual(splitWords(` -r  "a \\"b" c\\ d e'$f' ""`), ["-r", 'a "b', "c d", "e$f", ""]);
    const word = fc.string({ unit: "grapheme" }).filter((text) => !text.includes("\0"));
    fc.assert(fc.property(fc.array(word), (words) => assert.deepEqual(splitWords(shellCommand(words)), words)));
  });

  it("refuses an unfinished quote", () => {
    assert.throws(() => splitWords(`--title "a`), /unfinished quote/);
  });

  it("turns the SDK's TypeScript loader on unless the project says no", () => {
    assert.equal(nodeCommand("run", __dirname, {}).env.PULUMI_NODEJS_TYPESCRIPT, "true");
    assert.deepEqual(nodeCommand("run", __dirname, { typescript: false }).env, {});
  });

  it("says so when the program has no SDK", () => {
    assert.throws(() => nodeCommand("run", "/", {}), /SDK is not installed for \//);
  });
});
