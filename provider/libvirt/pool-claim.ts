import { changesHost } from "../../core/moving";
import type { KvmPlacement, OnPool, PoolOutputs } from "../../core/resources/kvm";
import type { KvmNamedPool } from "../../core/resources/pools";
import { type OnServer, onServer } from "../machines/server-id";
import { oncePerHost } from "../per-host";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { serverId } from "./host-facts";
import { locked } from "./lock";
import { Pool } from "./pool";
import { placeClaim, requireOurPool } from "./pool-presence";

const placeOnce = oncePerHost();

function placeClaimOnce(context: Context, pool: PoolOutputs): Promise<void> {
  // Another run may have removed the pool since this one looked, with no lock held in between.
  const place = (): Promise<void> => (Pool.forget(context, pool.folder), placeClaim(context, pool));
  return placeOnce(context, pool.claim, () => locked(context, () => context.step("prepare the pool", place)));
}

/**
 * A resource on a KVM host. The first of them to change makes the pool and its claim. By then the state has the pool's
 * own resource, so there is something to sweep up after a run that is killed at any point.
 */
export function onPool<Inputs, Outputs>(
  type: ResourceType<Inputs, Outputs>,
): ResourceType<Inputs & OnPool, Outputs & OnServer> {
  const plain = type as ResourceType<Inputs & OnPool, Outputs>;
  const { erasures } = plain;
  const guarded: typeof plain = {
    ...plain,
    diff(change, context) {
      const verdict = plain.diff?.(change, context);
      return { ...verdict, ignores: [...(verdict?.ignores ?? []), "pool"] };
    },
    async create(inputs, attempt) {
      await placeClaimOnce(attempt, inputs.pool);
      await requirePools(attempt, namedPoolsOf(inputs), "change");
      return type.create(inputs, attempt);
    },
    read: (olds, context) => requirePools(context, poolsOf(olds), "read").then(() => plain.read(olds, context)),
    async update(inputs, olds, attempt) {
      // What comes from another host may be the first thing here, and its old pools are not this host's.
      const arrives = changesHost(olds, inputs, attempt.config);
      if (arrives) await placeClaimOnce(attempt, inputs.pool);
      // A rebuild that leaves a pool must see the root disk that it erases there.
      await requirePools(attempt, [...poolsOf(inputs), ...(arrives ? [] : namedPoolsOf(olds, "own"))], "change");
      await placeClaimOnce(attempt, inputs.pool);
      return type.update(inputs, olds, attempt);
    },
    delete: (olds, context) => requirePools(context, poolsOf(olds), "change").then(() => type.delete(olds, context)),
    erasures:
      erasures &&
      ((olds, context, news) =>
        requirePools(context, poolsOf(olds), "change").then(() => erasures(olds, context, news))),
  };
  return onServer(guarded, serverId);
}

type Placed = OnPool & { readonly placement?: KvmPlacement };

function poolsOf(inputs: Placed): KvmNamedPool[] {
  return [inputs.pool, ...namedPoolsOf(inputs)];
}

function namedPoolsOf({ placement }: Placed, which: "own" | "all" = "all"): KvmNamedPool[] {
  return [placement?.pool ?? [], (which === "all" && placement?.dataPools) || []].flat();
}

async function requirePools(
  context: Context,
  pools: readonly KvmNamedPool[],
  purpose: "read" | "change",
): Promise<void> {
  for (const pool of pools) await requireOurPool(context, pool, purpose);
}
