/** What is left to do in a move, judged by the marks on the machine's VMs. */
import type { HostConnection } from "./connection";
import type { MoveStage, OwnerMark } from "./owner-mark";
import { changesPool, type Placed } from "./pools";
import type { Relocation, Whereabouts } from "./resources/move";

/** What one host has of a machine. A `settled` VM takes no part in a move between hosts. */
export type Standing = "absent" | "settled" | Exclude<MoveStage, "relocating" | "relocated">;

export type MoveStep = "nothing" | "carry" | "boot" | "finish" | "back out" | "lost" | "two" | "unfinished";

export function standingOf(vm: { readonly mark: OwnerMark | undefined } | undefined): Standing {
  const stage = vm?.mark?.move?.stage;
  if (!vm) return "absent";
  return stage === undefined || isBetweenPools(stage) ? "settled" : stage;
}

export function isBetweenPools(stage: MoveStage | undefined): stage is "relocating" | "relocated" {
  return stage === "relocating" || stage === "relocated";
}

/** By what the wanted host has, and then the other. Any other pair would let two VMs run, or lose the newer disks. */
const STEPS: Readonly<Record<Standing, Partial<Record<Standing, MoveStep>>>> = {
  absent: {
    absent: "lost",
    settled: "carry",
    leaving: "carry",
    left: "carry",
    arrived: "unfinished",
    answered: "unfinished",
  },
  settled: { absent: "nothing" },
  leaving: { absent: "back out" },
  left: { absent: "back out", arrived: "back out", answered: "unfinished" },
  arrived: { absent: "boot", left: "boot" },
  answered: { absent: "finish", left: "finish" },
};

export function nextStep(here: Standing, there: Standing): MoveStep {
  return STEPS[here][there] ?? "two";
}

/** Whether a name is that of this host, now or before it was renamed. */
export function isHost(name: string | undefined, host: Pick<HostConnection, "name" | "renamedFrom">): boolean {
  return name !== undefined && (name === host.name || name === host.renamedFrom);
}

/** Whether a resource's new inputs put it on another host than its state does. */
export function changesHost(olds: object, news: object, { renamedFrom }: HostConnection = {}): boolean {
  const [before, after] = [olds, news].map((each): unknown => Reflect.get(each, "host"));
  return before !== undefined && after !== undefined && before !== after && before !== renamedFrom;
}

type WithDisks = Placed & Pick<Whereabouts, "dataDisks">;

/** The disks that a change takes to other pools, with those that an earlier change may have left to do. */
export function relocationsOf(
  olds: WithDisks & { readonly relocations?: readonly Relocation[] },
  news: WithDisks,
  rebuilds: boolean,
): Relocation[] {
  const earlier = olds.relocations ?? [];
  const root = !rebuilds && (changesPool(olds, news) || earlier.some(({ disk }) => disk === undefined));
  const disks = news.dataDisks.flatMap(({ name, path }) => {
    const before = olds.dataDisks.filter((old) => old.name === name && old.path !== path).map((old) => old.path);
    const paths = [...earlier.filter(({ disk }) => disk === name).map(({ from }) => from), ...before];
    return [...new Set(paths)].map((from) => ({ disk: name, from }));
  });
  return [...(root ? [{}] : []), ...disks];
}
