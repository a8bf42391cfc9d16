import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { declarationOf, mergeDeclarations } from "../../../core/erasing";
import { forecast } from "../../../provider/erasing/forecast";
import type { Driven, Program } from "../../support/driven";
import { runOn } from "../../support/snapshots";
import { checkout } from "../support";
import { EDITS, FILE_WAYS_ON } from "./edits";
import { followState, notePlaces, undoPlaces } from "./placement";
import { SnapshotModel } from "./snapshots";
import { Dice, machineEntry, type SeenDisk, type StackFile, type Token, type View, type World } from "./world";

type Command = "up" | "up --refresh" | "down" | "down with no stack file";
/** Where a token was written: to a root disk, to the data disk that was made at a path, or to a file of the owner's. */
type Origin = { uuid: string; generation: number } | { path: string } | "owner";

const ROUNDS = 2;
const MOST_REFUSALS = 10;

/** The refusals of a move, at which the user takes the change back. */
const UNDONE =
  /[Uu]ndo the (change|move)(?!\.$)|Do one at a time|a move cannot take along|what an earlier move kept|lacks the root disk/;

const tokensIn = (view: View) => new Set([...view.files.values()].flat());
const tokensOn = (view: View, disks: SeenDisk[] = []) => disks.flatMap(({ file }) => view.files.get(file) ?? []);
const isDataDisk = ({ id, file }: SeenDisk, { device, path }: any) =>
  (id !== "" && device.endsWith(id)) || file === path;

/** One random history of a stack: file edits, hand actions and commands, with the checks that follow each command. */
export class Sequence {
  readonly story: string[] = [];
  private readonly dice: Dice;
  private readonly origins: Origin[] = [];
  /** The owner has put these where nothing on the host points to them. */
  private readonly hidden = new Set<Token>();
  private file: StackFile = {};
  private stack!: Driven;
  private view!: View;
  private snapshots!: SnapshotModel;
  private names = 0;

  /** `tally` counts what happened, over all sequences. */
  constructor(
    private readonly world: World,
    seed: string,
    private readonly tally: Map<string, number>,
  ) {
    this.dice = new Dice(seed);
  }

  /** With `hand`, that action comes first. */
  async run({ released, hand }: { released: boolean; hand?: string }) {
    const { dice, world } = this;
    this.stack = await world.begin();
    this.snapshots = new SnapshotModel(
      this.stack,
      () => world.look(),
      (machine, path) => this.inView(this.stack.of(machine).host, path),
    );
    if (released) await this.upgrade();
    else {
      const disk = { sizeMiB: 16, retain: dice.below(3) === 0, pool: this.anyPool() };
      this.file = { web: { ...machineEntry({ a: disk }), pool: this.anyPool() } };
    }
    this.view = await world.look();
    await this.command("up");

    // A snapshot stands in the way of a move, so only some histories have any.
    const takesSnapshots = dice.below(3) === 0;
    for (let round = 0; round <= ROUNDS; round++) {
      await this.guestsWrite();
      if (takesSnapshots) await this.snapshot();
      for (let count = dice.below(2) + Number(round === 0); count > 0; count--) {
        await this.byHand(hand ?? dice.pick(Object.keys(world.hands))!);
        hand = undefined;
      }
      for (let count = dice.below(3); count > 0; count--) this.edit();
      const ending = round === ROUNDS;
      if (!ending) this.askForMove();
      followState(this.file, this.stack);
      const last = dice.below(5) === 0 ? "down with no stack file" : "down";
      await this.command(ending ? last : dice.pick<Command>(["up", "up --refresh"])!);
    }
  }

  private anyPool() {
    return this.dice.below(2) === 0 ? this.dice.pick(this.world.pools) : undefined;
  }

  private inView(host: string, path: string) {
    return this.world.hosts ? `${host}:${path}` : path;
  }

  /** Where there are several hosts, most runs take a machine to another. */
  private askForMove() {
    const name = this.dice.pick(Object.keys(this.file).filter(this.stack.of));
    if (!this.world.hosts || name === undefined || this.dice.below(5) === 0) return;
    const movedFrom = this.stack.of(name).host;
    Object.assign(this.file[name]!, { movedFrom, host: this.world.hosts.find((host) => host !== movedFrom) });
    this.note("edit: move the machine", `(${name})`);
  }

  private declare() {
    const declared = Object.entries(this.file).map(([name, entry]) => declarationOf(name, entry));
    this.stack.declaration = mergeDeclarations(declared);
  }

  /** Takes a snapshot of a machine that has none, and otherwise mostly goes back to one. */
  private async snapshot() {
    const { dice } = this;
    const machine = dice.pick(Object.keys(this.file));
    if (machine === undefined) return;
    const old = dice.pick(this.snapshots.namesOf(machine));
    const verb = old ? dice.pick(["revert", "revert", "revert", "create", "delete"] as const)! : "create";
    await this.snapshotCommand(verb, machine, verb === "create" ? `n${this.names++}` : old!);
    await this.guestsWrite();
  }

  private async snapshotCommand(verb: "create" | "revert" | "delete", machine: string, name: string) {
    this.declare();
    this.story.push(`snapshot ${verb} ${machine} ${name}?`);
    const { view, refusal } = await this.snapshots.run(verb, machine, name, this.view, this.hidden);
    this.story.pop();
    this.note(`snapshot ${verb}${refusal ? " refused" : ""}`, `(${machine}, ${name}) ${refusal ?? ""}`);
    if (verb === "revert" && !refusal) assert.ok(!this.file[machine]!.protect, `${machine} is protected`);
    this.advanceTo(view);
    return refusal;
  }

  private note(what: string, detail = "") {
    this.story.push(`${what} ${detail}`);
    this.tally.set(what, (this.tally.get(what) ?? 0) + 1);
  }

  /** Starts from what version 0.1.0 deployed, and asserts that today's code restarts none of it. */
  private async upgrade() {
    const fixture = join(checkout, "test", "fixtures", "hosts", `${this.world.types.module}.0.1.0.json`);
    const { file, state, host } = JSON.parse(readFileSync(fixture, "utf8"));
    const boots = await this.world.restore!(host);
    for (const [name, { type, values }] of Object.entries<any>(state)) {
      this.stack.state.set(name, { type, properties: { values, secret: new Set(), unknown: new Set() } });
    }
    const before = await boots();
    if (this.dice.below(2) === 0) await this.stack.refresh();
    const changed = await this.stack.up(this.world.program(file));
    assert.deepEqual([changed.filter((name) => name !== "image"), await boots()], [[], before]);
    this.note("upgrade from 0.1.0");
    this.file = file;
    for (const entry of Object.values(this.file)) entry.power = "off";
  }

  private stored(type: string): [string, any][] {
    return [...this.stack.state].flatMap(([key, each]) => (each.type === type ? [[key, each.properties.values]] : []));
  }

  private token(origin: Origin): Token {
    return this.origins.push(origin) - 1;
  }

  private async guestsWrite() {
    const { machine, disk } = this.world.types;
    const writes = this.stored(machine).flatMap(([, { uuid, generation }]) => {
      const vm = this.view.vms.find((each) => each.uuid === uuid && each.off);
      return (vm?.disks ?? [])
        .filter(({ file }) => this.view.files.has(file))
        .map((seen): [string, Token] => {
          const data = this.stored(disk).find(([, each]) => isDataDisk(seen, each))?.[1];
          const isOwners = seen.file.includes("owners");
          return [seen.file, this.token(isOwners ? "owner" : data ? { path: data.path } : { uuid, generation })];
        });
    });
    await this.world.write(writes);
    this.view = await this.world.look();
  }

  private async byHand(name: string) {
    const { dice, world, view } = this;
    const uuids = this.stored(world.types.machine).map(([, { uuid }]) => uuid);
    const vm = dice.pick(
      view.vms.filter(
        ({ uuid, off, disks }) => off && uuids.includes(uuid) && disks.every(({ file }) => view.files.has(file)),
      ),
    );
    const file = dice.pick(vm?.disks ?? [])?.file;
    if (!vm || !file) return;
    const sign = (path: string) => world.write([[path, this.token("owner")]]);
    if ((await world.hands[name]!({ vm, file, sign, fresh: `n${this.names++}` })) === false) return;
    this.note(`by hand: ${name}`, `(${vm.key}, ${basename(file)})`);
    await this.lookAfterOwner();
    await this.guestsWrite();
  }

  private async lookAfterOwner() {
    this.snapshots.noteHand();
    this.advanceTo(await this.world.look());
  }

  /** What was in sight, and is now only where nothing on the host points to it, counts as hidden. */
  private advanceTo(next: View) {
    const inSight = (view: View) => [
      ...view.vms.flatMap(({ disks }) => tokensOn(view, disks)),
      ...[...view.files].flatMap(([file, tokens]) => (this.world.isInSight(file) ? tokens : [])),
    ];
    const before = inSight(this.view);
    this.view = next;
    for (const token of before.filter((each) => !inSight(this.view).includes(each))) this.hidden.add(token);
  }

  private edit() {
    const { dice, file, stack } = this;
    const name = dice.pick(Object.keys(file));
    const what = name === undefined ? "add a machine" : dice.pick(Object.keys(EDITS))!;
    const disk = dice.pick(Object.keys(file[name ?? ""]?.dataDisks ?? {}));
    EDITS[what]!({ file, stack, dice, name: name ?? "", disk, fresh: `n${this.names++}`, pool: this.anyPool() });
    this.note(`edit: ${what}`, `(${name}, ${disk})`);
  }

  /** Runs a command until it works. Each refusal must name a way on, which the user then takes. */
  private async command(command: Command) {
    const inPlace = this.view.vms.some(({ disks }) =>
      disks.some(({ file }) => this.stored(this.world.types.disk).some(([, { path }]) => path === file)),
    );
    const hidden = inPlace && this.dice.below(6) === 0 ? this.dice.pick(Object.keys(this.world.obstacles)) : undefined;
    for (let attempt = 0; attempt < MOST_REFUSALS; attempt++) {
      const obstacle = attempt === 0 ? hidden : undefined;
      const refusal = await this.attempt(command, obstacle);
      if (!refusal) return notePlaces(this.file);
      this.note("refusal", refusal.message);
      if (!(obstacle && this.world.obstacles[obstacle]![0].test(refusal.message))) await this.goOn(refusal);
    }
    assert.fail("the ways on led nowhere");
  }

  private async goOn({ message, resource }: { message: string; resource: string }) {
    const [name = "", disk = ""] = resource.split(".");
    const gone = /(\S+) is gone, and no blank disk.*take the disk out of the stack file/.exec(message)?.[1];
    if (gone) {
      for (const [key] of this.stored(this.world.types.disk).filter(([, { path }]) => path === gone)) {
        delete this.file[key.split(".")[0]!]?.dataDisks[key.split(".")[1]!];
      }
      return;
    }
    // A disk that was added along with a move has no earlier place to go back to.
    if (/cannot move to another host.*remove it/.test(message) && !this.file[name]?.dataDisks[disk]?.was) {
      return void delete this.file[name]?.dataDisks[disk];
    }
    if (UNDONE.test(message)) {
      const [machine] = /(\w+) has snapshots, which a move would lose/.exec(message)?.slice(1) ?? [];
      undoPlaces(this.file, this.stack, this.world.hosts?.[0]);
      for (const each of machine ? this.snapshots.namesOf(machine) : [])
        await this.snapshotCommand("delete", machine!, each);
      return;
    }
    for (const [pattern, edit] of FILE_WAYS_ON) {
      const parts = pattern.exec(message);
      if (parts) return void edit(this.file, { name, disk }, ...parts.slice(1));
    }
    const way = this.world.waysOn.find(([pattern]) => pattern.test(message));
    assert.ok(way, `this names no way on: ${message}`);
    await way[1](...way[0].exec(message)!.slice(1));
    await this.lookAfterOwner();
  }

  private async attempt(command: Command, obstacle: string | undefined) {
    const { stack, world, file } = this;
    const removesAll = command.startsWith("down");
    const program = removesAll ? {} : world.program(file);
    this.declare();
    if (command === "down with no stack file") stack.declaration = undefined;
    this.note(command, JSON.stringify(file));

    const before = {
      view: this.view,
      machines: this.stored(world.types.machine),
      disks: this.stored(world.types.disk),
    };
    const planned = await this.plan(program);
    const lift = obstacle === undefined ? undefined : await world.obstacles[obstacle]![1]();
    if (obstacle) this.note(`by hand: ${obstacle}`);
    let resource = "";
    const watched = Object.entries(program).map(([key, [type, inputs]]) => [
      key,
      [type, (of: any) => ((resource = key), inputs(of))],
    ]);
    const refusal = await Promise.resolve(command === "up --refresh" && stack.refresh())
      .then(() => stack.up(Object.fromEntries(watched)))
      .then(
        () => undefined,
        (error) => ({ message: String(error.message), resource }),
      );
    await lift?.();
    this.view = await world.look();

    this.snapshots.noteCommand(this.view);

    this.checkBytes(command, before, planned);
    this.checkVms(command, before);
    this.followMoves(before);
    if (!refusal && command === "up --refresh") this.checkNoBlanks(before);
    return refusal;
  }

  /** A data disk's tokens go with it to its new path. */
  private followMoves({ machines, disks }: Before) {
    for (const [key, old] of [...machines, ...disks]) {
      const now = this.stack.of(key);
      if (now && now.host !== old.host && "uuid" in now) this.note("machine moved to another host");
      if (!now || now.path === old.path) continue;
      this.note("data disk given another pool");
      for (const origin of this.origins) {
        if (origin !== "owner" && "path" in origin && origin.path === old.path) origin.path = now.path;
      }
    }
  }

  /** The files that the plan says will be erased. */
  private async plan(program: Program) {
    const { stack, world, file } = this;
    const steps = [...stack.state].flatMap(([key, { type, properties }]) => {
      const step = { type: `keelson:${world.types.module}:${type}`, olds: properties.values };
      if (!(key in program)) return [step];
      return type === world.types.machine ? [{ ...step, news: { generation: file[key]!.generation } }] : [];
    });
    const planned: string[] = [];
    for (const host of world.hosts ?? [""]) {
      const own = steps.filter(({ olds }) => !world.hosts || olds.host === host);
      const { verdicts } = await runOn(stack, host, (context) => forecast(context, own));
      const erased = verdicts.flatMap(([{ files }, { fate }]) => (fate === "erase" ? files : []));
      planned.push(...erased.map((path) => this.inView(host, path)));
    }
    return planned;
  }

  /** Bytes vanish only where the file asked, and the plan said so. */
  private checkBytes(command: Command, before: Before, planned: string[]) {
    const left = tokensIn(this.view);
    for (const token of [...tokensIn(before.view)].filter((each) => !left.has(each) && !this.hidden.has(each))) {
      const origin = this.origins[token]!;
      const where = `${JSON.stringify(origin)} in ${[...before.view.files].filter(([, held]) => held.includes(token)).map(([path]) => path)}`;
      assert.ok(this.asksToErase(origin, command, before), `lost what the file did not ask to erase: ${where}`);
      assert.ok(
        planned.some((path) => before.view.files.get(path)?.includes(token)),
        `the plan did not name ${where}`,
      );
      this.tally.set("token erased as asked", (this.tally.get("token erased as asked") ?? 0) + 1);
    }
  }

  private asksToErase(origin: Origin, command: Command, { machines, disks }: Before) {
    if (origin === "owner") return false;
    const file = command === "down with no stack file" ? {} : this.file;
    const down = command.startsWith("down");
    if ("uuid" in origin) {
      const [name] = machines.find(([, { uuid }]) => uuid === origin.uuid) ?? [];
      const entry = file[name ?? ""];
      return name !== undefined && !entry?.protect && (down || !entry || entry.generation > origin.generation);
    }
    const wanted = Object.entries(file).flatMap(([name, { dataDisks }]) =>
      Object.entries(dataDisks).map(([disk, entry]) => ({ ...entry, key: `${name}.${disk}` })),
    );
    return disks.some(([key, { path, retain }]) => {
      if (path !== origin.path || retain || command === "down with no stack file") return false;
      const adopted = wanted.some((each) => each.key !== key && each.adopt === basename(path));
      return !adopted && !wanted.some((each) => each.key === key && (each.retain || !down));
    });
  }

  /** Every VM still reads what it read, and has its NICs, but for what the file took from it. */
  private checkVms(command: Command, { view, machines, disks }: Before) {
    const file = command.startsWith("down") ? {} : this.file;
    for (const vm of view.vms) {
      const [name, old] = machines.find(([, { uuid }]) => uuid === vm.uuid) ?? [];
      if (name !== undefined && !file[name]) continue;
      const now = this.view.vms.find(({ key, uuid }) => key === vm.key || (uuid !== "" && uuid === vm.uuid));
      const rebuilt = name !== undefined && this.stack.of(name)?.incarnation !== old.incarnation;
      const due = vm.disks.filter((seen) => {
        const keys = disks.filter(([, each]) => isDataDisk(seen, each)).map(([key]) => key.split("."));
        if (name === undefined || keys.length === 0) return !rebuilt;
        return keys.some(([machine, disk]) => file[machine!]?.dataDisks[disk!]);
      });
      const readable = tokensOn(this.view, now?.disks);
      const missing = tokensOn(view, due).filter((token) => !readable.includes(token));
      assert.deepEqual(
        missing.map((token) => this.origins[token]),
        [],
        `${vm.key} no longer reads these`,
      );
      if (!rebuilt)
        assert.deepEqual(
          vm.macs.filter((mac) => !now?.macs.includes(mac)),
          [],
          `${vm.key} lost NICs`,
        );
    }
  }

  /** After a refresh and an up that worked, no data disk or protected root that held tokens is blank. */
  private checkNoBlanks({ machines, disks }: Before) {
    const wasWritten = (test: (origin: any) => boolean) => this.origins.some(test);
    for (const [name, { uuid, generation }] of machines.filter(([key]) => this.file[key])) {
      const attached = this.view.vms.find((vm) => vm.uuid === uuid)?.disks ?? [];
      for (const [key, disk] of disks.filter(([each]) => each.startsWith(`${name}.`) && this.stack.of(each))) {
        const own = attached.filter((seen) => isDataDisk(seen, disk));
        assert.ok(own.length > 0, `${key} is not attached`);
        if (wasWritten(({ path }) => path === disk.path))
          assert.notDeepEqual(tokensOn(this.view, own), [], `${key} is blank`);
      }
      if (
        !this.file[name]!.protect ||
        !wasWritten((origin) => origin.uuid === uuid && origin.generation === generation)
      )
        continue;
      const roots = attached.filter((seen) => !disks.some(([, disk]) => isDataDisk(seen, disk)));
      const wasProtected = machines.find(([key]) => key === name)![1].protect;
      if (wasProtected) assert.notDeepEqual(tokensOn(this.view, roots), [], `the root of ${name} is blank`);
    }
  }
}

interface Before {
  view: View;
  machines: [string, any][];
  disks: [string, any][];
}

/** Runs seeded sequences. Each kind of hand action leads one in turn, and every fifth starts from the last release. */
export async function runSequences(world: World, sampleSize: number) {
  const count = Number(process.env.KEELSON_SEQUENCES ?? sampleSize);
  const first = Number(process.env.KEELSON_SEQUENCES_FROM ?? 0);
  const [tally, hands, failures] = [new Map<string, number>(), Object.keys(world.hands), [] as string[]];
  assert.ok(hands.length >= 15);
  for (let number = first; number < first + count; number++) {
    const sequence = new Sequence(world, `sequence ${number}`, tally);
    await sequence
      .run({ released: number % 5 === 0 && world.restore !== undefined, hand: hands[number % hands.length] })
      .catch((error) => {
        failures.push([`sequence ${number}: ${error.message}`, ...sequence.story].join("\n    "));
        // A long run takes an hour, and mocha reports only at its end.
        if (process.env.KEELSON_SEQUENCES) console.log(failures.at(-1));
      });
  }
  console.log(
    `      ${count - failures.length} of ${count} sequences passed: ${JSON.stringify(Object.fromEntries([...tally].sort()))}`,
  );
  assert.equal(failures.length, 0, failures.join("\n"));
  return tally;
}
