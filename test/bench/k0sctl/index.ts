import { k0sBinary } from "../../lab/support";
import { type Figure, median, ratio, timed, type Timing } from "../measure";
import { Fleet } from "./fleet";
import { k0sctlOn, keelsonOn, type Tool } from "./tools";

const ROUNDS = 3;
const WORK = { create: "create", unchanged: "no change, hosts read", remove: "remove" };
const TARGETS = [
  { workers: 2, create: 0.9, unchanged: 1.2, remove: 1 },
  { workers: 8, create: 0.9, unchanged: 1, remove: 1 },
];

type Life = Record<keyof Tool, Timing>;

/** A cluster's whole life by each tool in turn, every time on fresh containers, with the same real k0s. */
export async function k0sctl(): Promise<Figure[]> {
  const program = process.env.K0SCTL;
  if (!program || !process.env.K0S_BINARY) throw new Error("Set K0SCTL and K0S_BINARY to the paths of those programs.");
  const k0s = await k0sBinary();
  const figures: Figure[] = [];
  for (const { workers, ...limits } of TARGETS) {
    const [theirs, ours, checked]: [Life[], Life[], Timing[]] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      await Fleet.with(workers, async (fleet) => theirs.push(await lifeOf(fleet, k0sctlOn(fleet, k0s, program))));
      await Fleet.with(workers, async (fleet) => {
        const keelson = await keelsonOn(fleet, k0s);
        const withCheck = async () => {
          await keelson.checkReadiness(true);
          checked.push(await timed(keelson.unchanged));
        };
        ours.push(await lifeOf(fleet, keelson, withCheck));
      });
    }
    const middle = (lives: Life[], step: keyof Tool) => median(lives.map((life) => life[step]));
    for (const step of ["create", "unchanged", "remove"] as const) {
      figures.push(ratio(`${WORK[step]}, ${workers} workers`, middle(ours, step), middle(theirs, step), limits[step]));
    }
    const value = median(checked).elapsed - middle(ours, "unchanged").elapsed;
    figures.push({ work: `what the readiness check adds, ${workers} workers`, value, unit: " s" });
  }
  return figures;
}

async function lifeOf(fleet: Fleet, tool: Tool, beforeRemoval?: () => Promise<void>): Promise<Life> {
  const create = await timed(tool.create);
  await fleet.assertReady();
  await fleet.settle();
  const unchanged = await timed(tool.unchanged);
  await beforeRemoval?.();
  const remove = await timed(tool.remove);
  await fleet.assertRemoved();
  return { create, unchanged, remove };
}
