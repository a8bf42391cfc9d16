import assert from "node:assert/strict";
import fc from "fast-check";
import { CLUSTER, dataIn, endOf, gapsIn, piecesOf, sliceOf, totalOf } from "../../core/copy/ranges";
import { clusterIn, parseHeader, tableOffset, tableSpan } from "../../core/copy/read-qcow2";
import { Qcow2Layout } from "../../core/copy/write-qcow2";
import { MIB } from "../../core/sizes";

describe("the plan of a copy", () => {
  it("cuts a range at multiples, and loses no byte", () => {
    assert.deepEqual(
      [...piecesOf({ start: 3, length: 9 }, 5)].map((piece) => [piece.start, endOf(piece)]),
      [
        [3, 5],
        [5, 10],
        [10, 12],
      ],
    );
  });

  it("takes only zeros for holes, and keeps every hole of a MiB", () => {
    const window = { start: 64 * MIB, length: 4 * MIB + 512 };
    const property = fc.property(fc.array(fc.nat(window.length - 1), { maxLength: 4 }), (places) => {
      const data = Buffer.alloc(window.length);
      for (const place of places) data[place] = 1;
      const ranges = dataIn(data, window);
      const gaps = gapsIn(window, ranges);
      assert.equal(totalOf([...ranges, ...gaps]), window.length);
      assert.ok(gaps.every((gap) => !sliceOf(data, window, gap).includes(1)));
      assert.ok(totalOf(ranges) <= places.length * CLUSTER + Math.max(0, places.length - ranges.length) * MIB);
    });
    fc.assert(property, { numRuns: 20 });
  });

  for (const size of [MIB, 2 ** 31, 2 ** 42 + MIB]) {
    it(`fits the tables of a disk of ${size} bytes in front of its data, and points them at it`, () => {
      const layout = new Qcow2Layout(size);
      const last = size - CLUSTER;
      layout.add({ start: last, length: CLUSTER });
      const front = Buffer.concat([layout.header(), ...layout.tables()]);
      assert.ok(front.length <= layout.dataStart);
      const header = parseHeader(front, "copy");
      assert.equal(header.size, size);
      const span = tableSpan(CLUSTER);
      const start = tableOffset(front.subarray(header.l1.start), Math.floor(last / span));
      const table = front.subarray(start, start + CLUSTER);
      assert.deepEqual(clusterIn(table, (last % span) / CLUSTER), { kind: "data", at: layout.dataStart + last });
      assert.deepEqual(clusterIn(table, 0), { kind: "backing" });
    });
  }

  it("refuses a header that is encrypted, damaged or missing", () => {
    const changed = (at: number, value: number) => {
      const header = new Qcow2Layout(MIB).header();
      header.writeUInt32BE(value, at);
      return () => parseHeader(header, "/a/disk");
    };
    assert.throws(changed(32, 2), /\/a\/disk is encrypted/);
    assert.throws(changed(36, 0), /has a damaged header/);
    assert.throws(changed(76, 2), /is marked as corrupt/);
    assert.throws(changed(0, 0), /is not a qcow2 file/);
  });
});
