import { basename } from "node:path/posix";

/** The plugin function by which a program tells a host's provider what it wants kept. */
export const DECLARE = "keelson:index:declare";

/** Holds a declaration and its `hosts`, from `keelson down` with a Pulumi that runs no program in a destroy. */
export const DECLARATIONS_VARIABLE = "KEELSON_DECLARATIONS";

export interface DeclaredDisk {
  /** Its machine's name, and the one that the machine had before. */
  readonly machines: readonly string[];
  readonly name: string;
  readonly retain: boolean;
  readonly adopt?: string;
}

/** What the stack file, as it is now, says about keeping things. State knows only what it said at the last `up`. */
export interface Declaration {
  readonly protectedMachines: readonly string[];
  readonly protectedClusters: readonly string[];
  readonly disks: readonly DeclaredDisk[];
}

export const NOTHING_DECLARED: Declaration = { protectedMachines: [], protectedClusters: [], disks: [] };

/** What one virtual machine declares. */
export function declarationOf(
  name: string,
  machine: {
    readonly protect?: boolean;
    readonly renamedFrom?: string;
    readonly dataDisks?: Readonly<Record<string, { readonly retain?: boolean; readonly adopt?: string }>>;
  },
): Partial<Declaration> {
  const { protect, renamedFrom, dataDisks = {} } = machine;
  const machines = [name, ...(renamedFrom ? [renamedFrom] : [])];
  return {
    protectedMachines: protect ? machines : [],
    disks: Object.entries(dataDisks).map(([disk, { retain = true, adopt }]) => ({
      machines,
      name: disk,
      retain,
      adopt,
    })),
  };
}

export function mergeDeclarations(parts: readonly Partial<Declaration>[]): Declaration {
  return {
    protectedMachines: parts.flatMap(({ protectedMachines = [] }) => protectedMachines),
    protectedClusters: parts.flatMap(({ protectedClusters = [] }) => protectedClusters),
    disks: parts.flatMap(({ disks = [] }) => disks),
  };
}

/** A VM, overlay or link that needs a file. */
export interface User {
  /** A VM's UUID or VMX, or a file's path. */
  readonly id: string;
  readonly label: string;
}

/** Something on a host that a change would erase, as the host shows it. */
export interface Candidate {
  /** Such as `the root disk of web`. */
  readonly label: string;
  /** They go in this order, and either all go or none. */
  readonly files: readonly string[];
  /** The room that they take. */
  readonly bytes?: number;
  /** Holds nothing of the user's, such as a seed or a base image, so a plan leaves it out. */
  readonly replaceable?: boolean;
  /** Its machine has moved on to another copy of it. */
  readonly superseded?: boolean;
  /** Nothing was ever written to it. */
  readonly blank?: boolean;
  /** Why it is not known to be this deployment's to erase. */
  readonly doubt?: string;
  readonly users: readonly User[];
  /** The id of the VM that has it, and that lets go of it first. */
  readonly holder?: string;
  /** The machine or cluster whose `protect` covers it. */
  readonly machine?: string;
  readonly cluster?: string;
  /** Set for a data disk. `retained` is what the last `up` was told. */
  readonly dataDisk?: { readonly name: string; readonly file: string; readonly retained: boolean };
}

export type Verdict =
  | { readonly fate: "erase" }
  | { readonly fate: "keep"; readonly reason: string; readonly inUse?: boolean }
  | { readonly fate: "refuse"; readonly reason: string };

/** The rule of the erasing gate. With no declaration, the run has not read the stack file for this host. */
export function judgeErasure(candidate: Candidate, declaration: Declaration | undefined): Verdict {
  const { machine = "", cluster = "", doubt, users, label } = candidate;
  const reason = retentionOf(candidate, declaration) ?? doubt;
  if (reason !== undefined) return { fate: "keep", reason };
  const guarded = declaration?.protectedMachines.includes(machine)
    ? machine
    : declaration?.protectedClusters.includes(cluster) && `cluster ${cluster}`;
  if (guarded) {
    return {
      fate: "refuse",
      reason: `${guarded} is protected, so ${label} was not erased. To erase it, set protect: false.`,
    };
  }
  if (users.length === 0) return { fate: "erase" };
  const names = [...new Set(users.map((user) => user.label))].join(" and ");
  return { fate: "keep", reason: `it is used by ${names}`, inUse: true };
}

function retentionOf({ machine = "", dataDisk }: Candidate, declaration: Declaration | undefined): string | undefined {
  if (!dataDisk) return undefined;
  if (dataDisk.retained) return "it is retained";
  if (!declaration) return "this run has no stack file that names its host, so every data disk there stays";
  for (const { machines, name, retain, adopt } of declaration.disks) {
    const isSame = machines.includes(machine) && name === dataDisk.name;
    if (isSame && retain) return "the stack file retains it";
    if (!isSame && adopt !== undefined && basename(adopt) === basename(dataDisk.file)) {
      return `the data disk ${name} of ${machines[0]} adopts it`;
    }
  }
  return undefined;
}

/** Judges all that one run would erase. What that run takes away first counts as no user. */
export function foreseeErasures(
  candidates: readonly Candidate[],
  declaration: Declaration | undefined,
): (readonly [Candidate, Verdict])[] {
  const going = new Set(
    candidates.flatMap(({ holder, files, doubt, dataDisk }) => [holder, ...(doubt || dataDisk ? [] : files)]),
  );
  return candidates.map((candidate) => {
    const users = candidate.users.filter(({ id }) => !going.has(id));
    return [candidate, judgeErasure({ ...candidate, users }, declaration)];
  });
}
