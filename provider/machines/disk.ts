import { UserError } from "../../core/errors";
import type { DiskInputs, DiskOutputs } from "../../core/resources/machine";
import { formatMiB } from "../../core/sizes";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";

/** What a hypervisor does for data disks. Every method may be repeated after an interruption. */
export interface DiskDriver<Placement> {
  locked<Result>(context: Context, work: () => Promise<Result>): Promise<Result>;
  /** Where a new or adopted disk is, and what the guest will call it. No I/O. */
  locate(inputs: DiskInputs<Placement>, context: Context): DiskOutputs;
  /** Makes the disk unless it is there. With `inputs.adopt` it must be there. Never grows or erases one. */
  ensure(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<void>;
  /** Throws when the host cannot be asked. */
  exists(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<boolean>;
  erase(context: Context, inputs: DiskInputs<Placement>, disk: DiskOutputs): Promise<void>;
}

/** A data disk: a resource of its own, so that nothing that happens to its machine can take it along. */
export function diskResource<Placement>(
  driver: DiskDriver<Placement>,
): ResourceType<DiskInputs<Placement>, DiskOutputs> {
  return {
    outputs: { path: "plain", device: "plain" },

    diff({ olds, news, unknown }, context) {
      const label = `${olds.machine}: the data disk ${olds.name}`;
      if (news.sizeMiB !== undefined && news.sizeMiB < olds.sizeMiB) {
        throw new UserError(`${label} cannot shrink from ${formatMiB(olds.sizeMiB)} to ${formatMiB(news.sizeMiB)}.`);
      }
      if (news.adopt !== undefined && news.adopt !== olds.adopt && !olds.path.endsWith(news.adopt)) {
        throw new UserError(`${label} is ${olds.path}, and cannot adopt another. Add a new disk for ${news.adopt}.`);
      }
      if (unknown.has("host") || news.host === olds.host) return {};
      // Disks are judged before their machine, whose refusal would come too late for this one's data.
      if (!olds.retain)
        throw new UserError(`${label} cannot move to another host. Remove it, or set retain: true first.`);
      context.warn(`its data stays on ${olds.host}, in ${olds.path}. The machine gets a blank disk on ${news.host}.`);
      return { replaces: ["host"] };
    },

    preview: ({ news, unknown }, olds, context) =>
      olds ?? (unknown.size === 0 ? driver.locate(news as DiskInputs<Placement>, context) : {}),

    async create(inputs, attempt) {
      const disk = driver.locate(inputs, attempt);
      await driver.locked(attempt, () => driver.ensure(attempt, inputs, disk));
      return disk;
    },

    read: async (olds, context) => ((await driver.exists(context, olds, olds)) ? {} : "absent"),

    async update(inputs, olds, attempt) {
      // Under its old name too: a renamed machine's VM carries that until its own update.
      await driver.locked(attempt, () => driver.ensure(attempt, { ...inputs, machine: olds.machine }, olds));
      return olds;
    },

    async delete(olds, context) {
      if (!olds.retain) return driver.locked(context, () => driver.erase(context, olds, olds));
      context.info(`kept ${olds.path} on ${olds.host}. To use it again, give a data disk its name as \`adopt\`.`);
    },
  };
}
