import { DECLARE, type Declaration, mergeDeclarations } from "../core/erasing";
import { messageOf } from "../core/errors";
import { invokePlugin } from "./resource";
import * as pulumi from "./sdk";

interface Batch {
  readonly parts: Partial<Declaration>[];
  readonly sent: pulumi.Output<pulumi.Resource[]>;
}

const batches = new WeakMap<pulumi.ProviderResource, Batch>();

/**
 * Tells a provider's erasing gate what the program wants kept, since a delete sees only the state. All that is
 * declared in one tick goes in one call. Put the result in `dependsOn` to wait for that.
 */
export function declareToGate(
  provider: pulumi.ProviderResource,
  part: Partial<Declaration> = {},
): pulumi.Output<pulumi.Resource[]> {
  const batch = batches.get(provider) ?? startBatch(provider);
  batch.parts.push(part);
  return batch.sent;
}

function startBatch(provider: pulumi.ProviderResource): Batch {
  const parts: Partial<Declaration>[] = [];
  const sent = Promise.resolve().then(async (): Promise<pulumi.Resource[]> => {
    batches.delete(provider);
    await invokePlugin(DECLARE, mergeDeclarations(parts), provider).catch((error: unknown) =>
      pulumi.log.warn(`The plugin was not told what to keep, so it erases no data disk: ${messageOf(error)}`, provider),
    );
    return [];
  });
  const batch = { parts, sent: pulumi.output(sent) };
  batches.set(provider, batch);
  return batch;
}
