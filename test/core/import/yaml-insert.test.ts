import assert from "node:assert/strict";
import fc from "fast-check";
import { formatYaml, insertIntoYaml } from "../../../core/import/yaml-insert";
import { YamlFile } from "../../../stack/source-yaml";

const WEB = { config: { machines: { web: { cpus: 2 } } } };
const read = (text: string): any => {
  const { contents, mistakes } = new YamlFile(text);
  assert.deepEqual(mistakes, [], text);
  return contents;
};

describe("adding to a YAML text", () => {
  it("puts an entry at the end of its map, and moves no comment from what it is about", () => {
    const before = [
      "# Top.",
      "config:",
      "    machines:",
      "        db:   {cpus: 0x2}   # Odd, and mine.",
      "        app:",
      "            cpus: 1",
      "            # memory: 4GiB",
    ];
    const after = ["", "    # The clusters.", "    clusters: {}", ""];
    const added = ["        web:", "          cpus: 2"];
    assert.equal(insertIntoYaml([...before, ...after].join("\n"), WEB), [...before, ...added, ...after].join("\n"));
  });

  const shapes = {
    "no text": "",
    "only comments": "# Nothing yet.",
    "no config": "encryptionsalt: v1:abc\n",
    "an empty config": "config: # Later.\nencryptionsalt: x\n",
    "an empty section": "config:\n  machines:\n  other: 1\n",
    "an empty map": "config:\n  machines: {}\n",
    "a map on one line": "config:\n  machines: { db: { cpus: 1 } } # Short.\n",
    "a trailing comma": "config:\n  machines: {\n    db: { cpus: 1 }, # One.\n  }\n",
    JSON: '{"config": {"machines": {"db": {"cpus": 1}}}}',
    "no last newline": "config:\n  machines:\n    db:\n      cpus: 1",
    "a last entry with no value": "config:\n  machines:\n    db:\n\n# End.\n",
    "a last text that keeps its newlines": "config:\n  machines:\n    db:\n      userData: |+\n        #a\n\n\nx: 1\n",
    "a last text with comments in it": "config:\n  machines:\n    db:\n      userData: |\n        a\n        # b\n",
    "a last list": "config:\n  machines:\n    db:\n      networks:\n      - lan\n      - name: b\n",
    "quoted keys": "'config':\n  \"machines\":\n    db: {}\n",
    "document markers": "---\nconfig:\n  machines:\n    db: {}\n...\n",
    "an alias": "base: &all\n  db: {}\nconfig:\n  machines: *all\n",
  };
  for (const [shape, text] of Object.entries(shapes)) {
    it(`keeps every character and value of a file with ${shape}`, () => {
      const [old, result] = [read(text) ?? {}, insertIntoYaml(text, WEB)];
      const machines = { ...old.config?.machines, web: { cpus: 2 } };
      assert.deepEqual(read(result), { ...old, config: { ...old.config, machines } });
      assert.equal(
        [...result].reduce((rest, char) => (rest[0] === char ? rest.slice(1) : rest), text),
        "",
      );
      assert.equal(insertIntoYaml(text.replaceAll("\n", "\r\n"), WEB).replaceAll("\r\n", "\n"), result);
    });
  }

  it("adds to an entry, its section and the file at once, where all three end on one line", () => {
    const additions = { config: { networks: { lan: {} }, machines: { db: { networks: ["lan"] }, web: { cpus: 2 } } } };
    for (const text of [
      "config:\n  machines:\n    db:\n      cpus: 1",
      "config:\n  machines:\n    db: { cpus: 1 }\n",
    ]) {
      assert.deepEqual(read(insertIntoYaml(text, additions)).config, {
        machines: { db: { cpus: 1, networks: ["lan"] }, web: { cpus: 2 } },
        networks: { lan: {} },
      });
    }
  });

  it("writes any name so that Pulumi reads it as that text", () => {
    const awkward = ["100", "1e3", "0x1f", "1_000", "off", "No", "null", "~", "2024-01-01", "a: b", "#1", "*x", " a "];
    const survives = (name: string) =>
      (["block", "flow"] as const).every(
        (style) => read(formatYaml({ [name]: { adopt: name } }, style))[name].adopt === name,
      );
    for (const name of [...awkward, "52:54:00:12:34:56", "<<", "é\u2028"]) assert.ok(survives(name), name);
    fc.assert(
      fc.property(
        fc.string({ minLength: 1 }).filter((name) => name !== "__proto__"),
        survives,
      ),
    );
  });
});
