import { UserError } from "../../core/errors";
import { parseClaim } from "../../core/libvirt/volumes";
import { digestOf, stableUuid } from "../../core/names";
import { script } from "../../core/quoting";
import type { OnPool, PoolOutputs } from "../../core/resources/kvm";
import { createXml, formatXml, tag } from "../../core/xml";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { locked } from "./lock";
import { perHost } from "./per-host";
import { claimsAmong, Pool, sharedStorage } from "./pool";
import { Virsh } from "./virsh";

/** Pools have no metadata, so the UUID is the mark. It also records whether the folder was there before us. */
export function poolUuid(folder: string, origin: "made" | "found"): string {
  return stableUuid("pool", folder, origin);
}

export function isOurs({ facts: { uuid, folder } }: Pool): boolean {
  return [poolUuid(folder, "made"), poolUuid(folder, "found")].includes(uuid);
}

export async function folderExists(context: Context, folder: string): Promise<boolean> {
  return (await context.host.run(script('[ -d "$1" ]', folder))).code === 0;
}

/** The folder's pool, which is made or started if need be. The caller holds `sharedStorage`. */
export async function runningPool(context: Context, folder: string): Promise<Pool> {
  const found = await Pool.find(context, folder);
  if (found?.facts.active) return found;
  if (found && !isOurs(found)) {
    throw new UserError(`the pool ${found.facts.name} is not running. Start it: virsh pool-start ${found.facts.uuid}`);
  }
  const existed = found || (await folderExists(context, folder));
  const uuid = found?.facts.uuid ?? poolUuid(folder, existed ? "found" : "made");
  const name = tag("name", {}, `keelson-${digestOf(folder).slice(0, 8)}`);
  const definition = tag(
    "pool",
    { type: "dir" },
    name,
    tag("uuid", {}, uuid),
    tag("target", {}, tag("path", {}, folder)),
  );
  const build = uuid === poolUuid(folder, "made") ? ["--build"] : [];
  await new Virsh(context).sequence([
    { commands: found ? [] : [["pool-define", "/dev/stdin"]], xml: formatXml(createXml(definition)) },
    {
      commands: [
        ["pool-autostart", uuid],
        ["pool-start", uuid, ...build],
      ],
    },
  ]);
  return Pool.open(context, folder, true);
}

/** Puts a host entry's claim in its pool, in place of any that the entry had before. */
export function placeClaim(context: Context, { folder, claim }: PoolOutputs): Promise<void> {
  return sharedStorage(context).run(async () => {
    const pool = await runningPool(context, folder);
    const mine = parseClaim(claim);
    const held = claimsAmong(await pool.volumes())
      .filter(({ deployment, kind }) => deployment === mine?.deployment && kind === "pool")
      .flatMap(({ subject, volume }) => (subject === mine?.subject ? [volume] : []));
    const create = { commands: held.includes(claim) ? [] : [pool.createEmpty(claim)] };
    await new Virsh(context).sequence([create, pool.deletions(held.filter((volume) => volume !== claim))]);
  });
}

const placed = perHost(() => new Map<string, Promise<void>>());

function placeClaimOnce(context: Context, pool: PoolOutputs): Promise<void> {
  const claims = placed(context);
  // Another run may have removed the pool since this one looked, with no lock held in between.
  const place = (): Promise<void> => (Pool.forget(context, pool.folder), placeClaim(context, pool));
  const placing = claims.get(pool.claim) ?? locked(context, () => context.step("prepare the pool", place));
  claims.set(pool.claim, placing);
  return placing.catch((error: unknown) => (claims.delete(pool.claim), Promise.reject(error)));
}

/**
 * A resource on a KVM host. The first of them to change makes the pool and its claim. By then the state has the pool's
 * own resource, so there is something to sweep up after a run that is killed at any point.
 */
export function onPool<Inputs, Outputs>(type: ResourceType<Inputs, Outputs>): ResourceType<Inputs & OnPool, Outputs> {
  const plain = type as ResourceType<Inputs & OnPool, Outputs>;
  return {
    ...plain,
    diff(change, context) {
      const verdict = plain.diff?.(change, context);
      return { ...verdict, ignores: [...(verdict?.ignores ?? []), "pool"] };
    },
    create: (inputs, attempt) => placeClaimOnce(attempt, inputs.pool).then(() => type.create(inputs, attempt)),
    update: (inputs, olds, attempt) =>
      placeClaimOnce(attempt, inputs.pool).then(() => type.update(inputs, olds, attempt)),
  };
}
