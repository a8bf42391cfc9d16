import { createHash } from "node:crypto";
import type { Driven, Program } from "../../support/driven";

/** The stack file: machines by name. */
export type StackFile = Record<string, MachineEntry>;

export interface MachineEntry {
  generation: number;
  cpus: number;
  /** Added to the root disk's first size. */
  extraMiB: number;
  power: "on" | "off";
  protect: boolean;
  renamedFrom?: string;
  adopt?: string;
  /** One of the world's `pools`. A data disk with none has its machine's. */
  pool?: string;
  /** One of the world's `hosts`, by default the first. */
  host?: string;
  movedFrom?: string;
  /** No field of the file: where the last run that worked left it, so that the user can undo a change. */
  was?: { pool?: string; host?: string };
  dataDisks: Record<
    string,
    { sizeMiB: number; retain: boolean; adopt?: string; pool?: string; was?: { pool?: string } }
  >;
}

/** A token is one known byte, at an offset of its own, that the owner or a guest wrote to a disk. */
export type Token = number;

export interface SeenDisk {
  /** The file that the VM names. */
  file: string;
  /** The serial or WWN. */
  id: string;
}

/** The host, read with none of our code. */
export interface View {
  /** What can be read from each disk file, through its whole chain. */
  files: Map<string, Token[]>;
  /** Those of them that are symbolic links, to where they lead in the end. */
  links?: Map<string, string>;
  vms: { key: string; uuid: string; off: boolean; disks: SeenDisk[]; macs: string[] }[];
}

/** What a hand action works on: one of the stack's VMs, and one of its disks. */
export interface Target {
  vm: View["vms"][number];
  file: string;
  /** A name that nothing has yet. */
  fresh: string;
  /** Writes a token of the owner's own. */
  sign(file: string): Promise<void>;
}

/** A hypervisor, with an owner who touches it by hand. */
export interface World {
  readonly types: { module: string; machine: string; disk: string };
  /** The names that a machine's or disk's `pool` may have. */
  readonly pools: readonly string[];
  /** Set if there are several. Each name in a view then starts with its host's, and a colon. */
  readonly hosts?: readonly string[];
  /** Empties the host, and gives a stack with no state. */
  begin(): Promise<Driven>;
  /** Puts back the host that a release left, and gives a function that tells its VMs' boots apart. */
  restore?(host: any): Promise<() => Promise<unknown>>;
  program(file: StackFile): Program;
  look(): Promise<View>;
  /** Whether a file that no VM has can be found on the host. */
  isInSight(file: string): boolean;
  write(writes: [file: string, Token][]): Promise<void>;
  readonly hands: Record<string, (target: Target) => Promise<unknown>>;
  /** Each hides the host from one command, and gives the way to undo that. */
  readonly obstacles: Record<string, [refusal: RegExp, raise: () => Promise<() => Promise<unknown>>]>;
  /** What the owner does on the host when a refusal says so. */
  readonly waysOn: [RegExp, (...parts: string[]) => Promise<unknown>][];
}

/** Choices that follow from a seed alone. */
export class Dice {
  private throws = 0;
  constructor(private readonly seed: string) {}

  below(count: number) {
    return createHash("sha256").update(`${this.seed} ${this.throws++}`).digest().readUInt32BE() % count;
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.below(Math.max(items.length, 1))];
  }
}

export function machineEntry(dataDisks: MachineEntry["dataDisks"] = {}): MachineEntry {
  return { generation: 1, cpus: 1, extraMiB: 0, power: "off", protect: false, dataDisks };
}

/** The named pools that a file's machines and disks use. */
export function poolsIn(file: StackFile) {
  const entries = Object.values(file).flatMap((entry) => [entry, ...Object.values(entry.dataDisks)]);
  return [...new Set(entries.flatMap(({ pool }) => pool ?? []))].sort();
}

interface Inputs {
  disk(of: any): object;
  machine(of: any): any;
  /** Those that put a root or data disk in a named pool. A machine gives the pools of its data disks too. */
  placed(of: any, pool: string | undefined, dataPools: string[]): object;
}

/** The resources that the components declare for a file's machines. `inputs` are what all of a kind share. */
export function machinesOf(file: StackFile, types: World["types"], inputs: Inputs): Program {
  const resources = Object.entries(file).flatMap(([name, entry]) => {
    const { dataDisks, extraMiB, renamedFrom, pool, host, movedFrom, was, ...fields } = entry;
    const disks = Object.entries(dataDisks).sort();
    const dataPools = [...new Set(disks.flatMap(([, own]) => own.pool ?? pool ?? []))].sort();
    const machine = (of: any) => ({
      ...inputs.machine(of),
      ...inputs.placed(of, pool, dataPools),
      ...fields,
      name,
      diskMiB: inputs.machine(of).diskMiB + extraMiB,
      dataDisks: disks.map(([disk, { sizeMiB }]) => {
        const { path, device } = of(`${name}.${disk}`);
        return { name: disk, path, device, sizeMiB, filesystem: "ext4" };
      }),
    });
    return [
      ...disks.map(([disk, { pool: ownPool = pool, was: _, ...own }]) => [
        `${name}.${disk}`,
        [
          types.disk,
          (of: any) => ({ ...inputs.disk(of), ...inputs.placed(of, ownPool, []), ...own, machine: name, name: disk }),
        ],
      ]),
      [name, [types.machine, machine]],
    ];
  });
  return Object.fromEntries(resources);
}
