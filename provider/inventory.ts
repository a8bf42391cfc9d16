import { UserError } from "../core/errors";
import { inventoryRefusals } from "../core/inventory";
import { judgeNewHosts } from "../core/inventory-moves";
import type { InventoryInputs } from "../core/resources/inventory";
import type { ResourceType } from "./plugin/resource";

/** Every machine depends on this, so its `diff` stops a harmful change before anything is touched. */
export const inventory: ResourceType<InventoryInputs, Record<never, never>> = {
  outputs: {},
  diff({ olds, news }, context) {
    const after = { ...olds, restoring: undefined, maintenance: undefined, moves: undefined, ...news };
    const moves = judgeNewHosts(olds, after);
    const refusals = [...inventoryRefusals(olds, after), ...moves.refusals];
    if (refusals.length > 0) throw new UserError(["This change is refused:", ...refusals].join("\n  "));
    for (const warning of moves.warnings) context.warn(warning);
    return { ignores: ["restoring", "moves"] };
  },
  preview: () => ({}),
  create: async () => ({}),
  read: async () => ({}),
  update: async () => ({}),
  delete: async () => undefined,
};
