import { UserError } from "../core/errors";
import { inventoryRefusals } from "../core/inventory";
import type { InventoryInputs } from "../core/resources/inventory";
import type { ResourceType } from "./plugin/resource";

/** Every machine depends on this, so its `diff` stops a harmful change before anything is touched. */
export const inventory: ResourceType<InventoryInputs, Record<never, never>> = {
  outputs: {},
  diff({ olds, news }) {
    const refusals = inventoryRefusals(olds, { ...olds, restoring: undefined, maintenance: undefined, ...news });
    if (refusals.length > 0) throw new UserError(["This change is refused:", ...refusals].join("\n  "));
    return { ignores: ["restoring"] };
  },
  preview: () => ({}),
  create: async () => ({}),
  read: async () => ({}),
  update: async () => ({}),
  delete: async () => undefined,
};
