import assert from "node:assert/strict";
import type { Update } from "../support";

/** When a step began and ended, as places in the engine's log. */
function span({ events }: Update, pattern: RegExp) {
  const places = events.flatMap(({ resourcePreEvent, resOutputsEvent }, index) => {
    const { op, urn } = (resourcePreEvent ?? resOutputsEvent)?.metadata ?? {};
    return op && op !== "same" && pattern.test(urn) ? [index] : [];
  });
  assert.ok(places.length, `no step matches ${pattern}`);
  return { first: places[0]!, last: places.at(-1)! };
}

/** Asserts that the steps whose URNs match each pattern ended before those of the next began. */
export function assertOrder(update: Update, ...patterns: RegExp[]) {
  patterns.slice(1).forEach((later, i) => {
    assert.ok(span(update, patterns[i]!).last < span(update, later).first, `${patterns[i]} must end before ${later}`);
  });
}
