// lab: about 15 s
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Host, LabProject, oldPulumiCli, pulumiCli, succeeded } from "./support";

/** Reads the stack both ways, and records what each reading gives. */
const program = `import { writeFileSync } from "node:fs";
import { readStack } from "./keelson/stack/read";
import { sourceFromEngine } from "./keelson/stack/source-engine";
import { sourceFromFile } from "./keelson/stack/source-file";
const outcome = (source) => {
  try {
    const { clusters, machines, otherConfig, warnings } = readStack(source);
    return { clusters, machines, warnings, other: otherConfig["other:plain"] };
  } catch (error) {
    return { message: error.message };
  }
};
writeFileSync("read.json", JSON.stringify([sourceFromEngine(), sourceFromFile("Pulumi.lab.yaml")].map(outcome)));`;

const stack = (values: string) => `x-usual: &usual { ssh: ops@192.0.2.13, protect: yes, generation: "2" }
config:
  other:plain: 0644
  keelson:hosts:
  keelson:machines:
    one:
      generation: 3
      <<: *usual
      run:
        - name: first
          command: |

            echo "<&>"
  keelson:config:clusters:
    home:
      kind: k0s
      version: 1.36.3+k0s.2
      controllers: [one]
      workers:
      nodes: { one: { labels: { a: 1.30, b: off, c: } } }
      addons:
        prometheus:
      config:
        values: ${values}
`;
const SCALARS = `[1.30, 1.0, 0644, 0o644, 089, 0x1f, 0b11, 1_000, 1e3, +1, .5, 1., 12:30, yes, off, y, True, tRue,
          "2001-02-03", 2001-02-30, !!str 1.30, !!binary aGk=, !mine x, 9007199254740991, { 22: a, 1.50: b }]`;

describe("check and the engine", () => {
  let on: Host;
  before(async () => void (on = await Host.create("laptop")));
  after(() => on.stop());

  for (const [version, cli] of Object.entries({ "3.277": pulumiCli, "3.125": oldPulumiCli })) {
    it(`read an awkward file alike, and refuse the same at the same lines, with Pulumi ${version}`, async () => {
      const project = await LabProject.create({ on, program, cli: await cli() });
      const salt = readFileSync(project.stackFile, "utf8");
      async function readings(values: string) {
        writeFileSync(project.stackFile, `\uFEFF${salt}${stack(values)}`.replaceAll("\n", "\r\n"));
        succeeded(await project.preview());
        const [engine, file] = JSON.parse(readFileSync(join(project.dir, "read.json"), "utf8"));
        assert.deepEqual(engine, file);
        return engine;
      }

      const { clusters, machines, warnings, message } = await readings(SCALARS);
      assert.equal(message, undefined);
      assert.deepEqual(clusters.home.config.values.slice(0, 5), [1.3, 1, 420, 420, 89]);
      assert.deepEqual([machines.one.generation, machines.one.protect], [3, true]);
      assert.ok(warnings.some(({ problem }) => problem === "Pulumi reads 0644 as the number 420"));

      const refused = await readings("[2012-10-17, 2001-02-03T04:05:06Z, 9007199254740993]\n      batchSize:");
      assert.match(
        refused.message,
        /^4 mistakes in Pulumi\.lab\.yaml[^]*:25: .*"2012-10-17"[^]*:26: .*\n.*has no value/,
      );
    });
  }
});
