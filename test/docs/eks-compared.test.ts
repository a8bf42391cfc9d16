import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { eksClusterSchema } from "../../stack/eks/schema";

const ROOT = join(__dirname, "../..");
const quoted = (cell = "") => [...cell.matchAll(/`(.*?)`/g)].map(([, text]) => text!);

const rows = readFileSync(join(ROOT, "docs/eks-compared.md"), "utf8")
  .split(/^## /m)
  .flatMap((section) =>
    [...section.matchAll(/^\| `.*/gm)].map(([row]) => {
      const [, input, ours, note] = row.split("|").map((cell) => cell.trim());
      return { input, ours: ours!, note, ofGroup: section.startsWith("A managed node group") };
    }),
  );

describe("the comparison with terraform-aws-eks", () => {
  it("gives each input a key, overrides or missing", () => {
    assert.ok(rows.length > 50);
    assert.deepEqual(
      rows.filter(({ ours }) => !/^(missing|`[\w.]+`(, `[\w.]+`)*)$/.test(ours)),
      [],
    );
  });

  it("names only keys that the schema has", () => {
    const cluster: any = z.toJSONSchema(eksClusterSchema, { io: "input", unrepresentable: "any" });
    const group = cluster.properties.nodeGroups.additionalProperties;
    const has = (root: any, key: string) => key.split(".").reduce((node, step) => node?.properties?.[step], root);
    const unknown = rows.flatMap(({ ours, ofGroup }) =>
      quoted(ours).filter((key) => !has(ofGroup && key !== "overrides" ? group : cluster, key)),
    );
    assert.deepEqual(unknown, []);
  });

  it("names, for each override, a property that its resource has", () => {
    for (const { input, note } of rows.filter(({ ours }) => ours === "`overrides`")) {
      const properties = quoted(note).flatMap((text) => (/^\w+\.\w+\.\w+$/.test(text) ? [text.split(".")] : []));
      assert.ok(properties.length > 0, input);
      for (const [module, type, property] of properties) {
        const file = `node_modules/@pulumi/aws/${module}/${type![0]!.toLowerCase()}${type!.slice(1)}.d.ts`;
        const args = readFileSync(join(ROOT, file), "utf8").split(`export interface ${type}Args `)[1]!;
        assert.ok(new RegExp(`^ {4}${property}\\??:`, "m").test(args), `${type} has no ${property}`);
      }
    }
  });
});
