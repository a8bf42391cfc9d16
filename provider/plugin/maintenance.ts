import { messageOf, UserError } from "../../core/errors";
import { isParked, maintenanceRefusal } from "../../core/maintenance";
import { sameValue } from "../../core/objects";
import { ESXI_VM } from "../../core/resources/esxi";
import { K0S_NODE, K0S_ROLLOUT } from "../../core/resources/k0s";
import { K0S_BACKUP_SCHEDULE } from "../../core/resources/k0s-backups";
import { K0S_NODE_NEED } from "../../core/resources/k0s-need";
import { KVM_DOMAIN } from "../../core/resources/kvm";
import { ConnectionError } from "../ssh/shell";
import type { Context } from "./context";
import type { AnyResourceType } from "./lifecycle";

type Values = Readonly<Record<string, unknown>>;

/** The types that take part in shutting a host's machines down, each with the sign that it has done its part. */
const IS_DONE: Readonly<Record<string, (olds: Values, news: Values) => boolean>> = {
  [KVM_DOMAIN]: isParked,
  [ESXI_VM]: isParked,
  [K0S_ROLLOUT]: (olds, news) => olds.running === false && sameValue(olds.staged, news.staged),
  // The update of a member that is off only records that.
  [K0S_NODE]: () => false,
};

/** Whether a type's resources can be made and removed with no contact, while their machine is off. */
export function needsNoHost(token: string): boolean {
  return token === K0S_NODE_NEED || token === K0S_BACKUP_SCHEDULE;
}

/**
 * Keeps a type away from a host in maintenance. A change waits: the state keeps what was last applied, so the run that
 * ends the maintenance sees it. What cannot wait, since there would be no state or none left, is refused.
 */
export function mindingMaintenance(token: string, type: AnyResourceType): AnyResourceType {
  const isDone = IS_DONE[token] ?? ((): boolean => true);
  // What an earlier run left unfinished is finished by the run that begins the maintenance.
  const waits = ({ config }: Context, olds: Values, news: Values): boolean =>
    config.maintenance === true && !needsNoHost(token) && olds.ready !== false && isDone(olds, news);
  const refuse = ({ config }: Context, change: string): void => {
    if (!config.maintenance || needsNoHost(token)) return;
    throw new UserError(`${maintenanceRefusal(config.name, `this cannot be ${change}`)}, or undo that change.`);
  };
  const { recover, erasures } = type;
  return {
    ...type,
    diff(change, context) {
      const verdict = type.diff?.(change, context) ?? {};
      if (!waits(context, change.olds, change.news)) return verdict;
      // A member's rollout follows every change to its cluster, which is no news about this host.
      if (token !== K0S_ROLLOUT && [...change.changed].some((key) => !verdict.ignores?.includes(key))) {
        context.warn(`host ${context.config.name} is in maintenance, so a change to this waits until that ends.`);
      }
      return { ignores: [...change.changed] };
    },
    preview(proposal, olds, context) {
      if (!olds) refuse(context, "made");
      return type.preview(proposal, olds, context);
    },
    async create(inputs, attempt) {
      refuse(attempt, "made");
      return type.create(inputs, attempt);
    },
    async update(inputs, olds, attempt) {
      if (waits(attempt, olds, inputs)) refuse(attempt, "changed");
      return type.update(inputs, olds, attempt).catch((error: unknown) => {
        if (!attempt.config.maintenance || !((error as Error).cause instanceof ConnectionError)) throw error;
        const why =
          "A host must answer in the run that begins its maintenance, so that its machines are known to be off.";
        throw new UserError(`${messageOf(error)}\n${why}`, { cause: error });
      });
    },
    async delete(olds, context) {
      refuse(context, "removed");
      return type.delete(olds, context);
    },
    read: async (olds, context) => (context.config.maintenance ? {} : type.read(olds, context)),
    recover: recover && (async (inputs, context) => (refuse(context, "recovered"), recover(inputs, context))),
    erasures:
      erasures && (async (olds, context, news) => (context.config.maintenance ? [] : erasures(olds, context, news))),
  };
}
