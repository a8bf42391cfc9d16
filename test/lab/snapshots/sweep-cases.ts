import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import type { snapshotsOf } from "../../support/snapshots";
import { sweep, type Trial } from "../support/sweep";

/** A machine with two disks, on a host that is read with none of our code. */
export interface SweptMachine {
  readonly snapshots: ReturnType<typeof snapshotsOf>;
  disturb(trial: Trial, operation: () => Promise<unknown>): Promise<{ error?: string; runs: number; reads: boolean[] }>;
  write(byte: number): Promise<unknown>;
  look(): Promise<{
    /** What the VM reads from each disk. */
    readonly bytes: number[];
    /** What each disk of each whole snapshot holds, by its name. */
    readonly held: Record<string, number[]>;
    /** All else, without times. */
    readonly rest: unknown;
  }>;
}

const [THEN, NOW] = [
  [1, 1],
  [2, 2],
];

/**
 * Each phase starts with the snapshot `kept`, which holds THEN, and with disks that hold NOW. The host is put back to
 * that between cases, which is far cheaper than a new one.
 */
export function sweepSnapshots(
  power: string,
  verbs: readonly ("create" | "revert" | "delete")[],
  open: () => SweptMachine,
) {
  before(async () => {
    const { write, snapshots } = open();
    await write(THEN[0]!);
    await snapshots.create("kept");
    await write(NOW[0]!);
  });

  for (const verb of verbs) {
    it(`finishes an interrupted ${verb} at the next run, and never holds half of one`, async () => {
      const { snapshots, disturb, write, look } = open();
      const [operation, undo, isDone] = (
        {
          create: [() => snapshots.create("other"), () => snapshots.delete("other"), /named other already/],
          revert: [() => snapshots.revert("kept"), () => write(NOW[0]!), /^$/],
          delete: [() => snapshots.delete("other"), () => snapshots.create("other"), /no snapshot named other/],
        } as const
      )[verb];
      if (verb === "delete") await undo();
      const start = await look();

      await sweep(`${verb} a snapshot, with the power ${power}`, 2, async (trial) => {
        const { error, runs: commands, reads } = await disturb(trial, operation);
        assert.ok(trial.at > 0 || error === undefined, error);
        const left = await look();
        if (error && isDeepStrictEqual(left, start)) return { commands, reached: left, unchanged: true };
        if (error) await operation().catch(({ message }) => assert.match(message, isDone));
        const reached = await look();
        await undo();

        assert.deepEqual(left.bytes, verb === "revert" && left.bytes[0] === THEN[0] ? THEN : NOW);
        assert.deepEqual([left.held.kept, reached.held.kept], [THEN, THEN]);
        if (verb !== "delete") assert.deepEqual(left.held.other ?? NOW, NOW);
        assert.deepEqual(reached.bytes, verb === "revert" ? THEN : NOW);
        assert.deepEqual(reached.held.other, verb === "create" ? NOW : undefined);
        return { commands, reached, reads };
      }).finally(() => verb === "delete" && operation());
    });
  }
}
