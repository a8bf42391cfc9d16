import { basename } from "node:path/posix";
import type { Candidate } from "../../core/erasing";
import { UserError } from "../../core/errors";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import { formatMiB } from "../../core/sizes";
import { clear } from "../erasing/gate";
import { withMoves } from "../moving/disk-move";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import type { DiskDriver, SeenDisk } from "./disk-driver";

export type { DiskDriver, SeenDisk };

/** What the gate must know of any data disk. */
export function dataDiskCandidate(
  { machine, name, retain }: Pick<DiskInputs, "machine" | "name" | "retain">,
  file: string,
): Candidate {
  const label = `the data disk ${name} of ${machine}`;
  return { label, files: [file], users: [], machine, dataDisk: { name, file, retained: retain } };
}

/** A data disk: a resource of its own, so that nothing that happens to its machine can take it along. */
export function diskResource<Placement>(
  driver: DiskDriver<Placement>,
): ResourceType<DiskInputs<Placement>, DiskOutputs> {
  const setUp = (
    context: Context,
    inputs: DiskInputs<Placement>,
    disk: DiskOutputs,
    judge: (seen: SeenDisk | undefined) => void,
  ): Promise<void> =>
    driver.locked(context, () =>
      context.step(`set up the data disk ${inputs.name} of ${inputs.machine}`, async () => {
        const seen = await driver.find(context, inputs, disk);
        judge(seen);
        if (!seen) await driver.refuseNamesake(context, inputs, disk);
        await driver.ensure(context, inputs, disk, seen);
      }),
    );

  const unmoved: ResourceType<DiskInputs<Placement>, DiskOutputs> = {
    outputs: { path: "plain", device: "plain", origin: "private" },

    diff({ olds, news, unknown }, context) {
      const label = `${olds.machine}: the data disk ${olds.name}`;
      if (news.sizeMiB !== undefined && news.sizeMiB < olds.sizeMiB) {
        throw new UserError(`${label} cannot shrink from ${formatMiB(olds.sizeMiB)} to ${formatMiB(news.sizeMiB)}.`);
      }
      if (news.adopt !== undefined && news.adopt !== olds.adopt && !olds.path.endsWith(news.adopt)) {
        throw new UserError(`${label} is ${olds.path}, and cannot adopt another. Add a new disk for ${news.adopt}.`);
      }
      if (unknown.has("host") || news.host === olds.host) {
        const command = news.sizeMiB && news.sizeMiB > olds.sizeMiB && driver.growthByHand?.(olds, news.sizeMiB);
        if (command) context.warn(`libvirt cannot grow this volume. Before up, run as root on the host: ${command}`);
        return {};
      }
      // Disks are judged before their machine, whose refusal would come too late for this one's data.
      if (!olds.retain)
        throw new UserError(
          `${label} cannot move to another host without its machine's movedFrom: ${olds.host}. ` +
            "For a blank one there, remove it; or undo the move, set retain: true and run up first.",
        );
      context.warn(
        `its data stays on ${olds.host}, in ${olds.path}. The machine gets a blank disk on ${news.host}. ` +
          `To take the data along, give the machine movedFrom: ${olds.host}.`,
      );
      return { replaces: ["host"] };
    },

    preview: ({ news, unknown }, olds, context) =>
      olds ?? (unknown.size === 0 ? driver.locate(news as DiskInputs<Placement>, context) : {}),

    async create(inputs, attempt) {
      const disk = driver.locate(inputs, attempt);
      await setUp(attempt, inputs, disk, (seen) => {
        if (inputs.adopt !== undefined && !seen) throw new UserError(`there is no ${disk.path} to adopt.`);
        if (inputs.adopt !== undefined || !seen || seen.blank || seen.attached) return;
        throw new UserError(
          `${disk.path} exists already, and holds data. It was left as it is. ` +
            `To use it, give the disk \`adopt: ${basename(disk.path)}\`. For a blank one, give the disk another name.` +
            (seen.advice ? ` ${seen.advice}` : ""),
        );
      });
      return disk;
    },

    async recover(inputs, context) {
      const disk = await driver.locked(context, async () => {
        const named = driver.locate(inputs, context);
        if (inputs.adopt !== undefined || (await driver.find(context, inputs, named))?.attached) return named;
        return driver.locate({ ...inputs, adopt: await driver.firstName(context, inputs) }, context);
      });
      await setUp(context, inputs, disk, (seen) => {
        if (seen?.attached) return;
        throw new UserError(
          "the VM does not have it. If the disk was adopted, name its file with `adopt`. " +
            "If it is new, take it out of the stack file until the recovery has ended.",
        );
      });
      return { ...disk, ready: true };
    },

    async read(olds, context) {
      const step = `read the data disk ${olds.name} of ${olds.machine}`;
      const presence = await context.step(step, () => driver.presence(context, olds, olds));
      if (presence === "missing") context.warn(`${olds.path} is gone from ${olds.host}.`);
      return ({ there: { ready: true }, missing: { ready: false }, "given away": "absent" } as const)[presence];
    },

    async update(inputs, olds, attempt) {
      // Under its old name too: a renamed machine's VM carries that until its own update.
      await setUp(attempt, { ...inputs, machine: olds.machine }, olds, (seen) => {
        if (!seen) throw missingDisk(olds.path);
      });
      return olds;
    },

    async delete(olds, context) {
      if (olds.retain) return void clear(context, [dataDiskCandidate(olds, olds.path)]);
      const step = `erase the data disk ${olds.name} of ${olds.machine}`;
      await driver.locked(context, () => context.step(step, () => driver.erase(context, olds, olds)));
    },

    erasures: async (olds, context, news) =>
      news ? [] : driver.locked(context, () => driver.erasures(context, olds, olds)),
  };
  return withMoves(unmoved, driver);
}

/** `namesake` is the machine that wants the disk, if the VM is this stack's too, as one that was renamed from it is. */
export function diskInUse(path: string, vm: string, namesake?: string): UserError {
  const way = namesake ? `Give ${namesake} another name, or the disk.` : "Detach it there first.";
  return new UserError(`${path} is used by ${vm}. ${way}`);
}

export function missingDisk(path: string): UserError {
  return new UserError(
    `${path} is gone, and no blank disk was put in its place. Put it back. ` +
      "If it is lost for good, take the disk out of the stack file, run up, and add it again.",
  );
}
