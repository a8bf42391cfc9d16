import fc from "fast-check";
import assert from "node:assert/strict";
import { findCycle, inInstallOrder } from "../../../core/kubernetes/order";

describe("the order of workloads", () => {
  const graphs = fc
    .array(fc.record({ foundation: fc.boolean(), after: fc.array(fc.nat(), { maxLength: 2 }) }), { maxLength: 8 })
    .map((nodes) =>
      nodes.map(({ foundation, after }, index) => ({
        name: `w${9 - index}`,
        foundation,
        after: index ? after.map((n) => `w${9 - (n % index)}`) : [],
      })),
    );

  it("puts each after all that it waits for, foundations included, whatever the order given", () => {
    fc.assert(
      fc.property(graphs, (workloads) => {
        const ordered = inInstallOrder(workloads);
        const names = ordered.map(({ name }) => name);
        assert.equal(ordered.length, workloads.length);
        ordered.forEach(({ after }, index) => assert.ok(after.every((name) => names.slice(0, index).includes(name))));
        assert.deepEqual(inInstallOrder(workloads.toReversed()), ordered);
      }),
    );
  });

  it("makes all wait for a foundation but what it waits for itself", () => {
    const ordered = inInstallOrder([
      { name: "app", after: [] },
      { name: "lb", after: ["cni"], foundation: true },
      { name: "cni", after: [] },
    ]);
    assert.deepEqual(
      ordered.map(({ name, after }) => `${name}:${after}`),
      ["cni:", "lb:cni", "app:lb"],
    );
  });

  it("names a cycle and nothing else", () => {
    const edges = { a: "b", b: "c", c: "b" };
    assert.deepEqual(findCycle(Object.entries(edges).map(([name, next]) => ({ name, after: [next] }))), [
      "b",
      "c",
      "b",
    ]);
  });
});
