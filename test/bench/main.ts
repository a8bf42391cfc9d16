// npm run bench [-- name…]
import { cpus, totalmem } from "node:os";
import { check } from "./check";
import { copy } from "./copy";
import { create } from "./create";
import { guest } from "./guest";
import { interrupt } from "./interrupt";
import { k0sctl } from "./k0sctl";
import { latency } from "./latency";
import { machines } from "./machines";
import type { Figure } from "./measure";
import { preview, scale } from "./preview";
import { workers } from "./workers";

const BENCHMARKS: Record<string, () => Promise<Figure[]>> = {
  check,
  preview,
  create,
  latency,
  workers,
  interrupt,
  scale,
  guest,
  copy,
  machines,
  k0sctl,
};

// With this set, every Node.js process starts by reading certificates, which would flatter each ratio.
delete process.env.NODE_EXTRA_CA_CERTS;

async function main(names: string[]) {
  const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
  if (unknown) throw new Error(`There is no benchmark ${unknown}. There are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, ${memory} GiB, Node.js ${process.version}\n`);
  const runnable = Object.keys(BENCHMARKS).filter((name) => name !== "k0sctl" || process.env.K0SCTL);
  if (names.length === 0 && !process.env.K0SCTL)
    console.log("k0sctl: not run, since K0SCTL and K0S_BINARY are not set");
  for (const name of names.length > 0 ? names : runnable) {
    for (const { work, detail, value, unit, limit } of await BENCHMARKS[name]!()) {
      const verdict = limit === undefined ? "" : `, ${value <= limit ? "within" : "OVER"} the target of ${limit}`;
      console.log(`${name}: ${work}: ${Number(value.toFixed(2))}${unit}${verdict}${detail ? ` (${detail})` : ""}`);
    }
  }
}

main(process.argv.slice(2)).then(
  () => process.exit(0),
  (error) => (console.error(error), process.exit(1)),
);
