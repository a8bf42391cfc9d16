import { basename } from "node:path";
import type { Driven } from "../../support/driven";
import { type Dice, machineEntry, type StackFile } from "./world";

export interface Editing {
  file: StackFile;
  stack: Driven;
  dice: Dice;
  /** A machine of the file. */
  name: string;
  /** One of its data disks, if it has any. */
  disk: string | undefined;
  fresh: string;
  /** A named pool, or none. */
  pool: string | undefined;
}

const newDisk = (dice: Dice) => ({ sizeMiB: 16, retain: dice.below(3) === 0 });

/** What users do to a stack file, and to its state. */
export const EDITS: Record<string, (editing: Editing) => unknown> = {
  "change cpus": ({ file, name }) => (file[name]!.cpus = 3 - file[name]!.cpus),
  "grow the root disk": ({ file, name }) => (file[name]!.extraMiB += 16),
  "raise generation": ({ file, name }) => file[name]!.generation++,
  "drop generation": ({ file, name }) => (file[name]!.generation = 1),
  "toggle protect": ({ file, name }) => (file[name]!.protect = !file[name]!.protect),
  "remove the machine": ({ file, name }) => delete file[name],
  "add a machine": ({ file, dice }) => (file[dice.pick(["web", "db"])!] ??= machineEntry({ a: newDisk(dice) })),
  "add a disk": ({ file, name, dice, pool }) =>
    (file[name]!.dataDisks[dice.pick(["a", "b"])!] ??= { ...newDisk(dice), pool }),
  "change the machine's pool": ({ file, name, pool }) => (file[name]!.pool = pool),
  "change a disk's pool": ({ file, name, disk, pool }) => disk && (file[name]!.dataDisks[disk]!.pool = pool),
  "remove a disk": ({ file, name, disk }) => disk && delete file[name]!.dataDisks[disk],
  "grow a disk": ({ file, name, disk }) => disk && (file[name]!.dataDisks[disk]!.sizeMiB += 16),
  "toggle retain": ({ file, name, disk }) =>
    disk && (file[name]!.dataDisks[disk]!.retain = !file[name]!.dataDisks[disk]!.retain),

  "give a disk a new name, and adopt its file"({ file, stack, dice, name, disk, fresh }) {
    const [disks, stored] = [file[name]!.dataDisks, stack.of(`${name}.${disk}`)];
    if (!disk || !stored) return;
    disks[fresh] = { ...disks[disk]!, retain: dice.below(2) === 0, adopt: basename(stored.path) };
    delete disks[disk];
  },

  "rename the machine"({ file, stack, name, fresh }) {
    if (stack.of(name)?.name !== name) return;
    file[fresh] = { ...file[name]!, renamedFrom: name };
    delete file[name];
    // As the engine does for an alias.
    const entries = [...stack.state];
    stack.state.clear();
    for (const [key, entry] of entries) stack.state.set(key.replace(new RegExp(`^${name}(?=\\.|$)`), fresh), entry);
  },

  "drop the machine from the state, to keep it"({ file, stack, dice, name }) {
    const withDisks = dice.below(2) === 0;
    for (const key of stack.state.keys())
      if (key === name || (withDisks && key.startsWith(`${name}.`))) stack.state.delete(key);
    delete file[name];
  },
};

/** What users do to the stack file when a refusal says so. `failed` is the resource that was refused. */
export const FILE_WAYS_ON: [
  RegExp,
  (file: StackFile, failed: { name: string; disk: string }, ...parts: string[]) => unknown,
][] = [
  [/(\w+) is protected, so .*set protect: false/, (file, _, name) => unprotect(file, name!)],
  [/(?:it|the machine) is protected/, (file, { name }) => unprotect(file, name)],
  [
    /exists already in another pool.*give the disk another name/,
    (file, { name, disk }) => {
      const disks = file[name]!.dataDisks;
      disks[`${disk}x`] = disks[disk]!;
      delete disks[disk];
    },
  ],
  [/generation cannot go back from (\d+)/, (file, { name }, old) => (file[name]!.generation = Number(old))],
  [/set generation: (\d+)/, (file, { name }, wanted) => (file[name]!.generation = Number(wanted))],
  [
    /data disk \w+ cannot shrink from (\d+)MiB/,
    (file, { name, disk }, size) => (file[name]!.dataDisks[disk]!.sizeMiB = Number(size)),
  ],
  [/: disk cannot shrink/, (file, { name }) => (file[name]!.extraMiB += 64)],
  [/give the disk `adopt: (\S+)`/, (file, { name, disk }, adopt) => (file[name]!.dataDisks[disk]!.adopt = adopt)],
  [/To boot from it, set adopt: (\S+)\./, (file, { name }, adopt) => (file[name]!.adopt = adopt)],
  [/there is no such VM to adopt/, (file, { name }) => delete file[name]!.adopt],
  [/there is no \S+ to adopt/, (file, { name, disk }) => delete file[name]!.dataDisks[disk]!.adopt],
  [/Give (\w+) another name/, (file, _, name) => ((file[`${name}x`] = file[name!]!), delete file[name!])],
];

function unprotect(file: StackFile, name: string) {
  for (const [now, entry] of Object.entries(file)) if ([now, entry.renamedFrom].includes(name)) entry.protect = false;
}
