import { UserError } from "../../core/errors";
import {
  type ChangeCost,
  DEVICE_FIELDS,
  FIELD_ROWS,
  type FieldName,
  isInUse,
  stackKeyOf,
} from "../../core/machine-fields";
import { mapValues, sameValue } from "../../core/objects";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import { formatMiB } from "../../core/sizes";
import { isMove, spentInputs } from "../moving/rules";
import type { Context } from "../plugin/context";
import type { Change, Verdict } from "../plugin/resource";
import type { Driver, SeenVm } from "./driver";
import { userDataChange } from "./user-data";

type MachineChange = Change<MachineInputs, MachineOutputs>;
type DriverTraits = Pick<Driver<unknown, unknown, SeenVm>, "kind" | "growsOnline" | "secureBootResetsFirmware">;

/** Refuses what would erase data without the user's word, and says which changes need a restart. */
export function judgeMachine(given: MachineChange, traits: DriverTraits, context: Context): Verdict<MachineInputs> {
  const change = withoutNewDefaults(given);
  const { olds, news } = change;
  const ignores = [...given.changed].filter((key) => key === "turn" || !change.changed.has(key));
  ignores.push(...spentInputs(change).filter((key) => change.changed.has(key)));
  const moves = isMove(change, traits.kind, context);
  const name = news.name ?? olds.name;
  const generation = news.generation ?? olds.generation;
  const refuse = (reason: string): UserError => new UserError(`${name}: ${reason}`);

  if (differs(change, "deploymentId")) throw refuse("the stack's deployment id has changed. Restore its state.");
  if (generation < olds.generation) throw refuse(`generation cannot go back from ${olds.generation} to ${generation}.`);
  if (news.adopt !== undefined && news.adopt !== olds.vmName) {
    throw refuse(`it is the VM ${olds.vmName}, and cannot adopt another. Add a new machine for ${news.adopt}.`);
  }
  if (generation > olds.generation) {
    if (news.protect) throw refuse("it is protected, and a higher generation would erase its root disk.");
    if (news.image?.path === "") throw refuse("a rebuild needs an image.");
    context.warn(`generation ${generation}: the root disk is erased and built anew. Data disks are kept.`);
    if (news.stageRestarts && differs(change, "host")) context.warn("it is not drained before it leaves its old host.");
    return { replaces: differs(change, "host") ? ["host"] : [], ignores };
  }
  if (news.diskMiB !== undefined && news.diskMiB < olds.diskMiB) {
    throw refuse(`disk cannot shrink from ${formatMiB(olds.diskMiB)} to ${formatMiB(news.diskMiB)}.`);
  }
  // Each kind of host has its own form of an image.
  const excused = moves ? ["host", ...(olds.staged.kind === traits.kind ? [] : ["image"])] : [];
  const causes = rebuildCauses(change).filter((cause) => !excused.includes(cause));
  if (causes.length > 0) {
    const move = causes.includes("host") ? `To move it with its disks, set movedFrom: ${olds.host}. ` : "";
    throw refuse(
      `a change of ${causes.join(" and ")} needs a rebuild, which erases the root disk. ${move}` +
        `To rebuild, set generation: ${olds.generation + 1} on the machine. Otherwise undo the change.`,
    );
  }
  if (differs(change, "userData") && userDataChange(olds, news.userData) === "corrected") {
    context.warn("the corrected userData takes effect at the next rebuild.");
  }
  if (traits.secureBootResetsFirmware && differs(change, "secureBoot") && !olds.secureBoot !== !news.secureBoot) {
    context.warn(
      "a change of secureBoot erases the firmware's variables, with its boot entries and enrolled keys. " +
        "A guest with no loader in \\EFI\\BOOT will not boot until you add its entry again.",
    );
  }
  if (!moves) announceRestart(change, traits.growsOnline === true, context);
  // A moved pin leaves the machine on the base that it was built from.
  return { ignores: news.image?.origin === olds.image.origin ? ["image", ...ignores] : ignores };
}

/** State from before a field existed lacks it, and the arrival of its default is no change. */
function withoutNewDefaults(change: MachineChange): MachineChange {
  const { olds, news, changed } = change;
  const arrived = FIELD_ROWS.filter(
    ([name, row]) => !(name in olds) && row.default !== undefined && news[name] === row.default,
  );
  return { ...change, changed: new Set([...changed].filter((key) => !arrived.some(([name]) => name === key))) };
}

/** For each field whose change costs this, in the stack file's words: whether `hasChanged` holds. */
function fieldsThatCost(cost: ChangeCost, hasChanged: (name: FieldName) => boolean): Record<string, boolean> {
  const rows = FIELD_ROWS.filter(([, { change }]) => change === cost);
  return Object.fromEntries(rows.map(([name]) => [stackKeyOf(name), hasChanged(name)]));
}

function differs({ changed, unknown }: MachineChange, key: keyof MachineInputs): boolean {
  return changed.has(key) && !unknown.has(key);
}

/** In the stack file's words. */
function rebuildCauses(change: MachineChange): string[] {
  const { olds, news } = change;
  const { origin, path } = news.image ?? olds.image;
  const causes = {
    host: differs(change, "host"),
    // The same contents from another place are no new image, and an adopted VM may never have named one.
    image: origin !== olds.image.origin && path !== olds.image.path && olds.image.origin !== "",
    ...fieldsThatCost("rebuild", (name) => differs(change, name)),
    userData: differs(change, "userData") && userDataChange(olds, news.userData) === "changed",
    "access.user": differs(change, "user") && !olds.adopted,
  };
  return Object.entries(causes).flatMap(([field, changed]) => (changed ? [field] : []));
}

/** A field's value, without what the VM itself does not hold. */
function asHardware(inputs: Partial<MachineInputs>, name: FieldName): unknown {
  const device = DEVICE_FIELDS.find((field) => field === name);
  if (device && !isInUse(inputs[device])) return undefined;
  if (name === "pci" || name === "usb") return inputs[name]?.toSorted();
  return name === "shares"
    ? mapValues(inputs.shares ?? {}, ({ source, readOnly }) => [source, readOnly === true])
    : inputs[name];
}

function announceRestart(change: MachineChange, growsOnline: boolean, context: Context): void {
  const { olds, news } = change;
  if (olds.power === "off" || news.power === "off") return;
  const plugs = (nics: MachineInputs["nics"] | undefined): unknown =>
    nics
      ?.map(({ network, mac, attachment, ports }) =>
        JSON.stringify([network, mac ?? olds.macs[network], attachment, ports]),
      )
      .sort();
  const disks = (list: MachineInputs["dataDisks"] | undefined): unknown =>
    list?.map(({ name, sizeMiB }) => [name, growsOnline || sizeMiB]);
  const hasChanged = (name: FieldName): boolean =>
    change.changed.has(name) &&
    (change.unknown.has(name) || !sameValue(asHardware(olds, name), asHardware(news, name)));
  const causes = {
    ...fieldsThatCost("restart", hasChanged),
    ...fieldsThatCost("growth", (name) => change.changed.has(name) && !growsOnline),
    networks: !sameValue(plugs(olds.nics), plugs(news.nics)),
    dataDisks: !sameValue(disks(olds.dataDisks), disks(news.dataDisks)),
  };
  const fields = Object.entries(causes).flatMap(([field, changed]) => (changed ? [field] : []));
  const how = news.stageRestarts ? ", after its cluster has drained it" : "";
  if (fields.length > 0) context.warn(`a change of ${fields.join(" and ")} needs a restart of the machine${how}.`);
}
