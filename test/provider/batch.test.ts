import assert from "node:assert/strict";
import { setImmediate as tick } from "node:timers/promises";
import { Batch } from "../../provider/concurrency";

describe("a batch", () => {
  it("gives each caller the result of a run that had its item, and started after it asked", async () => {
    const batch = new Batch<string, string>();
    let finish = () => {};
    const held = new Promise<void>((resolve) => (finish = resolve));
    const ask = (item: string) => batch.take(item, (items) => held.then(() => items.join()));
    const early = ["a", "b", "a"].map(ask);
    await tick();
    const late = ["c", "a"].map(ask);
    finish();
    assert.deepEqual(await Promise.all([...early, ...late]), ["a,b", "a,b", "a,b", "c,a", "c,a"]);
  });

  it("fails all of one run's callers, and none of the next one's", async () => {
    const batch = new Batch<string, string>();
    const failing = ["a", "b"].map((item) => batch.take(item, () => Promise.reject(new Error("no answer"))));
    await Promise.all(failing.map((each) => assert.rejects(each, /no answer/)));
    assert.equal(await batch.take("c", async (items) => items.join()), "c");
  });
});
