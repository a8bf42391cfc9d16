import { readFileSync } from "node:fs";

export interface Figure {
  readonly work: string;
  readonly value: number;
  readonly unit: string;
  /** The most that `value` should be. */
  readonly limit?: number;
  readonly detail?: string;
}

/** All in seconds. */
export interface Timing {
  readonly elapsed: number;
  /** Processor time of the commands that the benchmark started and waited for: the engine, the program and plugins. */
  readonly deployer: number;
  /** All other processor time on this computer: the lab's servers and their guests. */
  readonly hosts: number;
}

const TICKS_A_SECOND = 100;

function now(): Timing {
  const total = (fields: string[]) => fields.reduce((sum, field) => sum + Number(field), 0) / TICKS_A_SECOND;
  const own = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1)!.split(" ").slice(11, 15);
  const [, user, nice, system, , , irq, softirq] = readFileSync("/proc/stat", "utf8").split(/\s+/, 8);
  const busy = total([user!, nice!, system!, irq!, softirq!]);
  return { elapsed: performance.now() / 1000, deployer: total(own.slice(2)), hosts: busy - total(own) };
}

export async function timed(work: () => unknown): Promise<Timing> {
  const began = now();
  await work();
  const { elapsed, deployer, hosts } = now();
  return { elapsed: elapsed - began.elapsed, deployer: deployer - began.deployer, hosts: hosts - began.hosts };
}

export const median = (all: Timing[]) => all.toSorted((a, b) => a.elapsed - b.elapsed)[Math.floor(all.length / 2)]!;

/** The median of each measurement. They take turns, so that a busy moment weighs on all alike. */
export async function medians<Name extends string>(rounds: number, measures: Record<Name, () => Promise<Timing>>) {
  const names = Object.keys(measures) as Name[];
  const samples = names.map((): Timing[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, name] of names.entries()) samples[index]!.push(await measures[name]());
  }
  return Object.fromEntries(names.map((name, index) => [name, median(samples[index]!)])) as Record<Name, Timing>;
}

/** The kernel counts the whole and its parts in different ways, so a difference can fall just below zero. */
const tenths = (seconds: number) => Math.max(0, seconds).toFixed(1);

export function ratio(work: string, ours: Timing, theirs: Timing, limit?: number): Figure {
  const times = `${ours.elapsed.toPrecision(3)} s against ${theirs.elapsed.toPrecision(3)} s`;
  const spent = (side: "deployer" | "hosts") => `${tenths(ours[side])} s against ${tenths(theirs[side])} s`;
  const profile = `; processor time of the deployer ${spent("deployer")}, and of the hosts ${spent("hosts")}`;
  const detail = theirs.elapsed < 1 ? times : times + profile;
  return { work, value: ours.elapsed / theirs.elapsed, unit: "×", limit, detail };
}
