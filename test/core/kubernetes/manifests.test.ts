import assert from "node:assert/strict";
import { parseDocuments, parseObjects, toYaml } from "../../../core/kubernetes/manifests";

describe("manifests", () => {
  it("are read as kubectl reads them", () => {
    const text =
      "mode: 0644\nflag: yes\nday: 2026-01-02\ntime: 12:30\nbase: &a { k: 1 }\nmerged: { <<: *a }\n9000: port";
    assert.deepEqual(parseDocuments(text), [
      { mode: 420, flag: true, day: "2026-01-02", time: "12:30", base: { k: 1 }, merged: { k: 1 }, 9000: "port" },
    ]);
  });

  it("keep text that looks like something else", () => {
    const value = { a: "yes", b: "0644", c: "1.10", d: "two\nlines", e: "null", on: "y" };
    assert.deepEqual(parseDocuments(toYaml(value)), [value]);
  });

  it("give up their lists' items, and pass over empty documents", () => {
    const text =
      "---\n# nothing\n---\n{ apiVersion: v1, kind: List, items: [{ apiVersion: v1, kind: Pod, metadata: { name: a } }] }";
    assert.deepEqual(
      parseObjects(text).map(({ kind }) => kind),
      ["Pod"],
    );
  });
});
