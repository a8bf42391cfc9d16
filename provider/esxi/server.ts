import type { EsxiHostInputs, EsxiPlacement } from "../../core/resources/esxi";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { datastore } from "./datastores";
import { locked } from "./lock";
import { sweep } from "./sweep";

/** A stack's foothold on a host. All else there depends on it, so it goes last and sweeps up what the state forgot. */
export const server: ResourceType<EsxiHostInputs, EsxiPlacement> = {
  outputs: { datastore: "plain" },
  preview: ({ news }, olds) => (olds && news.datastoreName === olds.datastoreName ? olds : {}),
  create: locate,
  update: (inputs, _olds, attempt) => locate(inputs, attempt),

  async read(olds, context) {
    await context.step("find the datastore", () => datastore(context, olds.datastore));
    return {};
  },

  delete: (olds, context) => locked(context, () => sweep(context, olds.deploymentId)),
};

async function locate({ datastoreName }: EsxiHostInputs, context: Context): Promise<EsxiPlacement> {
  const { uuid } = await context.step("find the datastore", () => datastore(context, datastoreName));
  return { datastore: uuid };
}
