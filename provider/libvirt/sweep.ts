import { basename } from "node:path/posix";
import { disksOf } from "../../core/libvirt/hardware";
import { markOf } from "../../core/libvirt/mark";
import { isBaseVolume, machineOfVolume, partialMarker } from "../../core/libvirt/volumes";
import { machineUuid } from "../../core/names";
import type { Context } from "../plugin/context";
import { allDomains, removalOf, usesNetwork, usesPath } from "./domains";
import { allNetworks, removalOfNetwork } from "./networks";
import { claimsAmong, type Pool } from "./pool";
import { relisting, Virsh } from "./virsh";

/** Removes what a deployment left on a host without the engine knowing, as when a run was killed. */
export async function sweep(context: Context, pool: Pool, deployment: string): Promise<void> {
  const virsh = new Virsh(context);
  const domains = await allDomains(virsh);
  // A copy that someone made of our VM carries our mark too, but has a UUID and a disk of its own.
  const leftovers = domains.filter(({ definition, uuid }) => {
    const root = disksOf(definition).find(({ role }) => role === "root")?.path ?? "";
    const owner = root === pool.pathOf(basename(root)) ? machineOfVolume(basename(root)) : undefined;
    return markOf(definition)?.deployment === deployment && owner && uuid === machineUuid(deployment, owner.hostname);
  });
  await virsh.sequence(leftovers.flatMap(removalOf));

  const others = domains.filter((domain) => !leftovers.includes(domain));
  const volumes = await pool.volumes();
  const claims = claimsAmong(volumes).filter((claim) => claim.deployment === deployment && claim.kind !== "pool");
  const discarded = claims.filter(({ kind }) => kind === "discard").map(({ subject }) => subject);
  const inUse = (volume: string): boolean => others.some((domain) => usesPath(domain, pool.pathOf(volume)));
  const ours = volumes.filter(
    (volume) => machineOfVolume(volume)?.deployment === deployment || discarded.includes(volume),
  );
  await virsh.sequence([
    pool.deletions(ours.filter((volume) => !inUse(volume))),
    pool.deletions(claims.map(({ volume }) => volume)),
  ]);
  await collectBases(context, pool);

  const networks = (await allNetworks(virsh)).filter(
    ({ mark, name }) => mark?.deployment === deployment && !others.some((domain) => usesNetwork(domain, name)),
  );
  await virsh.sequence(networks.flatMap(removalOfNetwork));
}

/** Deletes the base images that no deployment claims and no disk is built on. */
export function collectBases(context: Context, pool: Pool): Promise<void> {
  return relisting(() => deleteUnusedBases(context, pool));
}

async function deleteUnusedBases(context: Context, pool: Pool): Promise<void> {
  const volumes = await pool.volumes();
  const claimed = claimsAmong(volumes).map(({ subject }) => subject);
  const bases = [...new Set(volumes.map((volume) => volume.replace(/\.partial$/, "")))].filter(isBaseVolume);
  const unclaimed = bases.filter((base) => !claimed.includes(base));
  if (unclaimed.length === 0) return;

  // virsh escapes what it cannot print, and such a name cannot be asked about.
  const disks = await pool.describe(volumes.filter((volume) => !/\.(claim|iso|log|partial)$|\\x/.test(volume)));
  const unused = unclaimed.filter((base) => !disks.some(({ backingPath }) => backingPath === pool.pathOf(base)));
  const present = (names: string[]): string[] => names.filter((name) => volumes.includes(name));
  await new Virsh(context).sequence([
    pool.deletions(present(unused)),
    pool.deletions(present(unused.map(partialMarker))),
  ]);
}
