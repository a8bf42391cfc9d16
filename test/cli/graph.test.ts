import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { diagramOf } from "../../cli/graph";
import { layOut } from "../../cli/graph/layout";
import { renderMermaid } from "../../cli/graph/mermaid";
import { renderSvg } from "../../cli/graph/svg";
import { parseXml, select } from "../../core/xml";
import { exampleConfig, EXAMPLES, stackOf } from "../support/stacks";

const textsOf = (config: any) =>
  select(parseXml(renderSvg(diagramOf(stackOf(config)))), "text").map(({ textContent }) => textContent!);

describe("keelson graph", () => {
  const expected = {
    "esxi-three": ["ESXi · 192.0.2.5", "host-b", "b-c  172.21.0.2/24", "port group VM Network"],
    "k0s-ha": ["worker-3", "lan  192.0.2.23/24", "ssh ops@192.0.2.13", "3 controllers, 3 workers", "metallb"],
    eks: ["VPC prod", "private 10.20.32.0/19", "m7i.large", "apps/reports", "argo-cd"],
  };
  for (const [example, wanted] of Object.entries(expected)) {
    it(`shows what ${example} holds`, () => {
      const texts = textsOf(exampleConfig(example));
      assert.deepEqual(
        wanted.filter((text) => !texts.includes(text)),
        [],
      );
    });
  }

  it("keeps every example's panels apart and in the picture, with links from left to right", () => {
    for (const file of readdirSync(EXAMPLES).filter((name) => name.endsWith(".yaml"))) {
      const diagram = diagramOf(stackOf(exampleConfig(file.replace(".yaml", ""))));
      const { boxes, width, height } = layOut(diagram);
      const panels = diagram.panels.map(({ id }) => boxes.get(id)!);
      for (const a of panels) {
        assert.ok(a.x > 0 && a.y > 0 && a.x + a.width < width && a.y + a.height < height, file);
        const touched = panels.filter(
          (b) => b.x < a.x + a.width && a.x < b.x + b.width && b.y < a.y + a.height && a.y < b.y + b.height,
        );
        assert.deepEqual(touched, [a], file);
      }
      for (const { from, to } of diagram.links) assert.ok(boxes.get(from)!.x < boxes.get(to)!.x, `${file}: ${from}`);
    }
  });

  it("draws many machines that are alike as one", () => {
    const config = exampleConfig("k0s-ha");
    config["keelson:machines"].worker.count = 50;
    const texts = textsOf(config);
    assert.ok(texts.includes("worker-1 … worker-50 (50)") && texts.includes("lan  192.0.2.21 … 192.0.2.70/24"));
  });

  it("keeps a user's text as text", () => {
    const config = exampleConfig("esxi-three");
    config["keelson:networks"].lan.portGroup = '"]<b>&`x`';
    assert.ok(textsOf(config).includes('port group "]<b>&`x`'));
    assert.match(renderMermaid(diagramOf(stackOf(config))), /port group #34;#93;#60;b#62;#38;#96;x#96;"\]\n/);
  });

  it("writes Mermaid whose links join declared nodes", () => {
    const text = renderMermaid(diagramOf(stackOf(exampleConfig("kvm-k0s"))));
    const names = new Map([...text.matchAll(/(n\d+)\["<b>(.*?)</g)].map(([, id, name]) => [id, name]));
    const links = [...text.matchAll(/(n\d+) --- (n\d+)/g)].map(([, a, b]) => `${names.get(a)} ${names.get(b)}`);
    assert.deepEqual(links, ["lan controller", "controller home", "lan worker", "worker home"]);
  });

  it("draws an empty stack", () => assert.deepEqual(textsOf({}), []));
});
