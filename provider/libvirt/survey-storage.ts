import { basename, dirname, resolve } from "node:path/posix";
import { FOLDER_POOL_TYPES } from "../../core/libvirt/block-pools";
import { disksOf } from "../../core/libvirt/hardware";
import { markOf } from "../../core/libvirt/mark";
import { Storage, type StoredDisk, type StoredDomain, type StoredFile } from "../../core/libvirt/storage";
import { script } from "../../core/quoting";
import { attributeAt, type Element, parseXml, textAt } from "../../core/xml";
import { SharedQuery } from "../concurrency";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import { isBriefPool, onVolume } from "./brief-pool";
import { Pool } from "./pool";
import { lines, retryListing, Virsh } from "./virsh";

/** A file that the login user cannot look at is known by its path alone. */
const STAT = `LC_ALL=C xargs -0 sh -c 'stat -Lc "%d:%i %n" -- "$@"; stat -c "%F %n" -- "$@"' sh 2>/dev/null; echo end`;

const sharedQueries = perHost(() => new SharedQuery<Storage>());

/** Every domain's disks, every running pool's volumes, and what each is built on. The caller holds the host's lock. */
export function surveyStorage(context: Context): Promise<Storage> {
  return sharedQueries(context).take(async () => {
    const virsh = new Virsh(context);
    const listings = await retryListing(() =>
      virsh.query(["list", "--all", "--uuid"], ["pool-list", "--all", "--uuid"], ["pool-list", "--uuid"]),
    );
    const [domainIds, poolIds, runningIds] = listings.map(lines);
    const answers = await virsh.askEach([
      ...(domainIds ?? []).flatMap((uuid) => [
        ["dumpxml", "--inactive", uuid],
        ["dumpxml", uuid],
      ]),
      ...(poolIds ?? []).map((uuid) => ["pool-dumpxml", uuid]),
    ]);
    const definitions = answers.filter(Boolean).map(parseXml);
    const pools = definitions.filter((each) => each.nodeName === "pool" && !isBriefPool(textAt(each, "name") ?? ""));
    const pooled = await pooledFiles(
      context,
      pools.filter((pool) => runningIds?.includes(textAt(pool, "uuid") ?? "")),
    );
    const domains = domainsOf(
      definitions.filter(({ nodeName }) => nodeName === "domain"),
      pools,
    );
    const disks = domains.flatMap((domain) => domain.disks);
    const hard = disks.filter(({ role }) => role === "system" || role === "data").map(({ path }) => path);
    const files = await withLooseFiles(context, pooled, hard);

    const paths = [...files, ...disks].flatMap(({ path, backing }) => [path, backing ?? []].flat());
    const facts = await context.host.output(script(STAT), { stdin: [...new Set(paths)].join("\0") });
    const inodes = new Map([...facts.matchAll(/^(\d+:\d+) (.*)$/gm)].map(([, inode = "", path = ""]) => [path, inode]));
    // A logical volume's path is always a link.
    const links = new Set([...facts.matchAll(/^symbolic link (?!\/dev\/)(.*)$/gm)].map(([, path]) => path));
    return new Storage(
      domains,
      files.map((file) => ({ ...file, isLink: links.has(file.path) })),
      inodes,
    );
  });
}

async function pooledFiles(context: Context, pools: readonly Element[]): Promise<StoredFile[]> {
  const virsh = new Virsh(context);
  // libvirt sees a file that was made by hand only once it has read the folder anew, which finding a pool makes it do.
  const folders = pools.filter((pool) => FOLDER_POOL_TYPES.includes(pool.getAttribute("type") ?? "")).map(folderOf);
  await Promise.all(folders.map((folder) => Pool.find(context, folder)));
  const names = pools.map((pool) => textAt(pool, "name") ?? "");
  const listings = await virsh.askEach(names.map((name) => ["vol-list", "--pool", name]));
  const volumes = names.flatMap((pool, index) => lines(listings[index]).map((row) => ({ pool, name: basename(row) })));
  const described = await virsh.askEach(
    volumes.map(({ pool, name }) => ["vol-dumpxml", "--pool", pool, "--vol", name]),
  );
  return volumes.flatMap(({ pool }, index) => fileOf(described[index], pool));
}

/** Adds the disks that lie in no running pool, and their backing files. */
async function withLooseFiles(context: Context, pooled: StoredFile[], disks: readonly string[]): Promise<StoredFile[]> {
  const files = [...pooled];
  const known = new Set(files.map(({ path }) => path));
  const pending = new Set([...disks, ...files.flatMap(({ backing }) => backing ?? [])]);
  for (const path of pending) {
    if (known.has(path) || !/^\/(?!dev\/)/.test(path)) continue;
    const [, answer] = await onVolume(context, { path, pool: undefined }, ["vol-dumpxml"], (commands) =>
      new Virsh(context).askEach(commands),
    );
    for (const file of fileOf(answer, undefined)) {
      files.push(file);
      pending.add(file.backing ?? path);
    }
  }
  return files;
}

function folderOf(pool: Element): string {
  return resolve("/", textAt(pool, "target/path") ?? "");
}

function fileOf(answer: string | undefined, pool: string | undefined): StoredFile[] {
  if (!answer) return [];
  const volume = parseXml(answer);
  const [path, backing] = [resolve("/", textAt(volume, "target/path") ?? ""), textAt(volume, "backingStore/path")];
  const [bytes, length] = [Number(textAt(volume, "allocation")), Number(textAt(volume, "physical") ?? Infinity)];
  return [{ path, pool, backing: backing && resolve(dirname(path), backing), bytes, length, isLink: false }];
}

/** Each domain comes twice: as it is defined, and then as it runs. */
function domainsOf(definitions: readonly Element[], pools: readonly Element[]): StoredDomain[] {
  const domains = new Map<string, StoredDomain>();
  for (const definition of definitions) {
    const [uuid = "", name = ""] = [textAt(definition, "uuid"), textAt(definition, "name")];
    const { mark, disks } = domains.get(uuid) ?? { mark: markOf(definition), disks: [] };
    const active = definition.hasAttribute("id");
    domains.set(uuid, { uuid, name, active, mark, disks: [...disks, ...storedDisks(definition, pools)] });
  }
  return [...domains.values()];
}

function storedDisks(definition: Element, pools: readonly Element[]): StoredDisk[] {
  return disksOf(definition).flatMap(({ element, path, pool, target, serial, role }) => {
    const stores = Array.from(element.getElementsByTagName("backingStore"));
    const backing = stores.flatMap(
      (store) => attributeAt(store, "source", "file") ?? attributeAt(store, "source", "dev") ?? [],
    );
    const holder = pool === undefined ? undefined : pools.find((each) => textAt(each, "name") === pool);
    if (path === undefined) return [];
    return [{ target, serial, role, backing, path: holder ? `${folderOf(holder)}/${path}` : path }];
  });
}
