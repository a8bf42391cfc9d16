import assert from "node:assert/strict";
import type { Driven } from "../../support/driven";
import { snapshotsOf } from "../../support/snapshots";
import type { Token, View } from "./world";

/** What may stand in the way of a snapshot command, after what the owner or the file has done. */
const REFUSALS = [
  /is protected, so/,
  /Nothing was changed. Keelson will not erase/,
  /lies beneath/,
  /No snapshot was taken: .* is gone/,
  /no longer has the VM/,
  /has no snapshot/,
];

interface Taken {
  readonly uuid: string;
  readonly name: string;
  /** What each file read, by its path then. */
  readonly held: Map<string, Token[]>;
  /** The files that must still have it: those that no hand and no rebuild has touched since. */
  intact: string[];
}

const sorted = (tokens: Token[] = []) => [...new Set(tokens)].sort((a, b) => a - b);

/** The snapshots of one history, and what each command on them may do to the host. */
export class SnapshotModel {
  private taken: Taken[] = [];

  constructor(
    private readonly stack: Driven,
    private readonly look: () => Promise<View>,
    /** Gives a path in a view for one that the machine's host has. */
    private readonly fileOf: (machine: string, path: string) => string,
  ) {}

  namesOf(machine: string) {
    return this.taken.filter(({ uuid }) => uuid === this.stack.of(machine)?.uuid).map(({ name }) => name);
  }

  /** A hand may take a disk away from its snapshots. */
  noteHand() {
    for (const each of this.taken) each.intact = [];
  }

  /** A file that has left its VM may be erased, and another may come in its place. */
  noteCommand(view: View) {
    for (const each of this.taken) {
      const disks = view.vms.find(({ uuid }) => uuid === each.uuid)?.disks ?? [];
      each.intact = each.intact.filter((path) => disks.some(({ file }) => file === path));
    }
  }

  /** Gives the refusal, if there was one. `hidden` tokens lie where nothing on the host points to them. */
  async run(verb: "create" | "revert" | "delete", machine: string, name: string, before: View, hidden: Set<Token>) {
    const { uuid } = this.stack.of(machine);
    const snapshots = snapshotsOf(this.stack, machine);
    const known = this.taken.find((each) => each.uuid === uuid && each.name === name);
    let reverted: string[] = [];
    let refusal: string | undefined;
    try {
      if (verb === "revert") {
        reverted = (await snapshots.revert(name)).discarded.map(({ disk }) => this.fileOf(machine, disk.path));
      } else await snapshots[verb](name);
    } catch (error: any) {
      refusal = String(error.message);
      assert.ok(
        REFUSALS.some((pattern) => pattern.test(refusal!)),
        refusal,
      );
      assert.ok(!known?.intact.length || !refusal.includes("has no snapshot"), `the snapshot ${name} was lost`);
    }
    const view = await this.look();

    const devices = ({ vms }: View) => vms.map(({ key, disks, macs }) => ({ key, disks, macs }));
    assert.deepEqual(devices(view), devices(before), "a snapshot command changed a VM's devices");
    // A link shows the file that it leads to.
    const named = reverted.flatMap((file) => [file, before.links?.get(file)]);
    for (const [file, tokens] of [...before.files].filter(([each]) => !named.includes(each))) {
      if (reverted.length > 0 && tokens.some((token) => hidden.has(token))) continue;
      assert.deepEqual(sorted(view.files.get(file)), sorted(tokens), `${file} changed, and the plan did not name it`);
    }
    if (refusal) return { view, refusal };

    if (verb === "create") {
      const files = view.vms.find((vm) => vm.uuid === uuid)!.disks.map(({ file }) => file);
      this.taken.push({
        uuid,
        name,
        intact: files,
        held: new Map(files.map((file) => [file, sorted(view.files.get(file))])),
      });
    } else if (verb === "delete") this.taken = this.taken.filter((each) => each !== known);
    else this.checkRevert(known!, reverted, view);
    return { view };
  }

  private checkRevert({ held, intact }: Taken, reverted: string[], view: View) {
    for (const file of intact) {
      assert.ok(reverted.includes(file), `${file} was not reverted`);
      assert.deepEqual(sorted(view.files.get(file)), held.get(file), `${file} does not read what it read then`);
    }
    const wholes = [...held.values()].map(String);
    for (const file of reverted) assert.ok(wholes.includes(String(sorted(view.files.get(file)))), `${file} is a mix`);
  }
}
