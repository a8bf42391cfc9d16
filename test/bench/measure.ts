export interface Figure {
  readonly work: string;
  readonly value: number;
  readonly unit: string;
  /** The most that `value` should be. */
  readonly limit?: number;
  readonly detail?: string;
}

export async function seconds(work: () => unknown) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** The median of each measurement. They take turns, so that a busy moment weighs on all alike. */
export async function medians<Name extends string>(rounds: number, measures: Record<Name, () => Promise<number>>) {
  const names = Object.keys(measures) as Name[];
  const samples = names.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, name] of names.entries()) samples[index]!.push(await measures[name]());
  }
  const middle = (values: number[]) => values.sort((a, b) => a - b)[Math.floor(values.length / 2)]!;
  return Object.fromEntries(names.map((name, index) => [name, middle(samples[index]!)])) as Record<Name, number>;
}

export function ratio(work: string, ours: number, theirs: number, limit?: number): Figure {
  const detail = `${ours.toPrecision(3)} s against ${theirs.toPrecision(3)} s`;
  return { work, value: ours / theirs, unit: "×", limit, detail };
}
