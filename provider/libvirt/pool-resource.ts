import { randomBytes } from "node:crypto";
import { parseLibvirtUri } from "../../core/connection";
import { UserError } from "../../core/errors";
import { claimVolume, SESSION_POOL_FOLDER, SYSTEM_POOL_FOLDER } from "../../core/libvirt/volumes";
import { digestOf, stableUuid } from "../../core/names";
import { script } from "../../core/quoting";
import type { PoolInputs, PoolOutputs } from "../../core/resources/kvm";
import { createXml, formatXml, tag } from "../../core/xml";
import type { Context } from "../plugin/context";
import type { Attempt, ResourceType } from "../plugin/resource";
import { hostFacts } from "./host-facts";
import { locked } from "./lock";
import { claimsAmong, Pool, sharedStorage } from "./pool";
import { sweep } from "./sweep";
import { Virsh } from "./virsh";

/** Pools have no metadata, so the UUID is the mark. It also records whether the folder was there before us. */
function poolUuid(folder: string, origin: "made" | "found"): string {
  return stableUuid("pool", folder, origin);
}

function isOurs({ facts: { uuid, folder } }: Pool): boolean {
  return [poolUuid(folder, "made"), poolUuid(folder, "found")].includes(uuid);
}

/** A host's storage pool. Stacks share it; the last to leave removes it, if Keelson made it and it is empty. */
export const poolResource: ResourceType<PoolInputs, PoolOutputs> = {
  outputs: { folder: "plain", claim: "plain" },

  diff({ olds, news, changed, unknown }, context) {
    if (!changed.has("path") || unknown.has("path") || (news.path ?? systemFolder(context)) === olds.folder) return {};
    throw new UserError(`${olds.host}: the pool cannot move from ${olds.folder}. Add a host entry for the new folder.`);
  },

  preview: ({ news, unknown }, olds, context) =>
    olds ?? { folder: unknown.has("path") ? undefined : (news.path ?? systemFolder(context)) },

  create: (inputs, attempt) => locked(attempt, () => ensure(inputs, attempt)),
  update: (inputs, olds, attempt) => locked(attempt, () => ensure(inputs, attempt, olds)),

  read: (olds, context) =>
    context.step("read the pool", async () => {
      const pool = await Pool.find(context, olds.folder);
      // A pool that was removed by hand stays in the state: its folder may still hold our disks.
      return pool?.facts.active && (await pool.volumes()).includes(olds.claim) ? {} : { ready: false };
    }),

  delete: (olds, context) =>
    locked(context, () =>
      context.step("remove the pool", () => sharedStorage(context).run(() => leave(olds, context))),
    ),
};

function systemFolder({ config }: Context): string | undefined {
  return parseLibvirtUri(config.uri ?? "qemu:///system").scope === "system" ? SYSTEM_POOL_FOLDER : undefined;
}

function ensure(inputs: PoolInputs, attempt: Attempt<PoolOutputs>, olds?: PoolOutputs): Promise<PoolOutputs> {
  return attempt.step("prepare the pool", async () => {
    // Machines need these facts next, so they are fetched meanwhile.
    const facts = hostFacts(attempt);
    const folder =
      olds?.folder ?? inputs.path ?? systemFolder(attempt) ?? `${(await facts).home}/${SESSION_POOL_FOLDER}`;
    const mine = {
      deployment: inputs.deploymentId,
      kind: "pool",
      subject: digestOf(inputs.host).slice(0, 12),
    } as const;
    const claim = olds?.claim ?? claimVolume({ ...mine, holder: randomBytes(4).toString("hex") });

    const found = await Pool.find(attempt, folder, true);
    attempt.checkpoint({ folder, claim });
    const pool = found?.facts.active ? found : await startPool(attempt, folder, found);
    const held = claimsAmong(await pool.volumes()).filter(
      ({ deployment, kind, subject }) =>
        deployment === mine.deployment && kind === mine.kind && subject === mine.subject,
    );
    const volumes = held.map(({ volume }) => volume);
    const create = { commands: volumes.includes(claim) ? [] : [pool.createEmpty(claim)] };
    await new Virsh(attempt).sequence([create, pool.deletions(volumes.filter((volume) => volume !== claim))]);
    return { folder, claim };
  });
}

async function folderExists(context: Context, folder: string): Promise<boolean> {
  return (await context.host.run(script('[ -d "$1" ]', folder))).code === 0;
}

async function startPool(context: Context, folder: string, found: Pool | undefined): Promise<Pool> {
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

async function leave({ deploymentId, folder, claim }: PoolInputs & PoolOutputs, context: Context): Promise<void> {
  const virsh = new Virsh(context);
  const found = await Pool.find(context, folder, true);
  if (!found) return;
  const stopped = !found.facts.active && (await folderExists(context, folder));
  const pool = stopped ? await startPool(context, folder, found) : found;
  if (pool.facts.active) {
    const claims = claimsAmong(await pool.volumes()).filter(
      (held) => held.kind === "pool" && held.deployment === deploymentId,
    );
    // Another host entry of this stack, or this one's replacement, still has machines here.
    if (claims.every(({ volume }) => volume === claim)) await sweep(context, pool, deploymentId);
    await virsh.sequence([pool.deletions(claims.map(({ volume }) => volume).filter((volume) => volume === claim))]);
    if ((await pool.volumes()).length > 0) return;
  }
  if (!isOurs(pool)) return;
  const { uuid, active } = pool.facts;
  Pool.forget(context, folder);
  if (active) await virsh.run(["pool-destroy", uuid]);
  // This is only rmdir, so it fails rather than take anything along.
  if (uuid === poolUuid(folder, "made") && (await folderExists(context, folder)))
    await virsh.run(["pool-delete", uuid]);
  await virsh.run(["pool-undefine", uuid]);
}
