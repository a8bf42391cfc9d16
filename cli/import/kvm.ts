import { basename } from "node:path/posix";
import { UserError } from "../../core/errors";
import type { FoundHost, FoundVm, Wiring } from "../../core/import/found";
import { describeDomain, type DiskFacts, type DomainFacts, wiringOf } from "../../core/import/libvirt";
import { disksOf, type DomainDisk } from "../../core/libvirt/hardware";
import { attachmentTo } from "../../core/libvirt/wiring";
import { stableJson } from "../../core/objects";
import { parseXml, select, textAt } from "../../core/xml";
import { wiringFault } from "../../provider/libvirt/check-networks";
import { hostFacts } from "../../provider/libvirt/host-facts";
import { allNetworks } from "../../provider/libvirt/networks";
import { isBriefPool } from "../../provider/libvirt/brief-pool";
import { fieldOf, lines, retryListing, Virsh } from "../../provider/libvirt/virsh";
import type { Context } from "../../provider/plugin/context";

type Domain = Omit<DomainFacts, "factsOf" | "faultOf"> & { readonly name: string; readonly uuid: string };

interface Volume {
  readonly pool: string;
  readonly name: string;
  readonly path: string;
  readonly bytes: number;
  readonly backing: string | undefined;
}

/** Every domain, network and volume. It takes no lock, and neither refreshes nor makes a pool. */
export async function surveyKvm(context: Context): Promise<FoundHost> {
  const virsh = new Virsh(context);
  const [domains, volumes, networks] = await Promise.all([readDomains(virsh), readVolumes(virsh), allNetworks(virsh)]);
  const [disks, faults] = await Promise.all([readDisks(virsh, domains, volumes), readFaults(context, domains)]);
  const vms = domains.map((domain): FoundVm => {
    try {
      return describeDomain({
        ...domain,
        factsOf: ({ target }) => disks.get(`${domain.uuid} ${target}`) ?? {},
        faultOf: (wiring) => faults.get(stableJson(wiring)),
      });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { vmName: domain.name, id: domain.uuid, obstacle: error.message, leftovers: [], needs: [] };
    }
  });
  const used = new Set([...disks.values()].flatMap(({ path, backing = [] }) => [path, ...backing]));
  const loose = volumes.filter(({ path }) => !used.has(path) && !basename(path).startsWith("keelson-"));
  const strangers = networks.filter(({ mark }) => !mark);
  return {
    vms,
    networks: strangers.filter(({ active }) => active).map(({ name }) => ({ libvirtNetwork: name })),
    leftovers: [
      ...strangers.filter(({ active }) => !active).map(({ name }) => `the network ${name}, which does not run`),
      ...loose.map(({ path }) => `the volume ${path}, which no VM has`),
    ],
  };
}

function readDomains(virsh: Virsh): Promise<Domain[]> {
  return retryListing(async () => {
    const uuids = lines(await virsh.run(["list", "--all", "--uuid"]));
    const about = (...command: string[]): Promise<string[]> => virsh.query(...uuids.map((uuid) => [...command, uuid]));
    const [stored, current, infos] = await Promise.all([
      about("dumpxml", "--inactive"),
      about("dumpxml"),
      about("dominfo"),
    ]);
    return uuids.map((uuid, at) => {
      const [definition, running, info] = [parseXml(stored[at] ?? ""), parseXml(current[at] ?? ""), infos[at]];
      return {
        uuid,
        name: textAt(definition, "name") ?? "",
        definition,
        live: running.hasAttribute("id") ? running : undefined,
        persistent: fieldOf(info, "Persistent") === "yes",
        paused: fieldOf(info, "Managed save") === "yes" || /paused|pmsuspended/.test(fieldOf(info, "State") ?? ""),
        autostart: fieldOf(info, "Autostart") === "enable",
      };
    });
  });
}

async function readVolumes(virsh: Virsh): Promise<Volume[]> {
  const pools = lines(await retryListing(() => virsh.run(["pool-list", "--name"]))).filter(
    (name) => !isBriefPool(name),
  );
  const listings = await virsh.askEach(pools.map((pool) => ["vol-list", "--pool", pool]));
  const listed = pools.flatMap((pool, at) => lines(listings[at]).map((row) => ({ pool, name: basename(row) })));
  const answers = await virsh.askEach(listed.map(({ pool, name }) => ["vol-dumpxml", "--pool", pool, "--vol", name]));
  return listed.flatMap((volume, at) => {
    const xml = answers[at] ? parseXml(answers[at]) : undefined;
    const [path, backing] = [textAt(xml, "target/path"), textAt(xml, "backingStore/path")];
    return path ? { ...volume, path, backing, bytes: Number(textAt(xml, "capacity")) } : [];
  });
}

/** By a domain's UUID and the disk's target. */
async function readDisks(
  virsh: Virsh,
  domains: readonly Domain[],
  volumes: readonly Volume[],
): Promise<Map<string, DiskFacts>> {
  const byPath = new Map(volumes.map((volume) => [volume.path, volume]));
  const pathOf = ({ pool, path }: DomainDisk): string | undefined =>
    pool ? volumes.find((volume) => volume.pool === pool && volume.name === path)?.path : path;
  const all = domains.flatMap((domain) =>
    disksOf(domain.definition).map((disk) => ({ domain, target: disk.target, path: pathOf(disk) })),
  );
  const sizes = await virsh.askEach(all.map(({ domain, target }) => ["domblkinfo", domain.uuid, "--device", target]));
  return new Map(
    all.map(({ domain, target, path }, at) => {
      const chain = new Set(path ? [path] : []);
      for (const file of chain) chain.add(byPath.get(file)?.backing ?? file);
      // libvirt does not measure a pool's volume for a domain that is off.
      const bytes = Number(fieldOf(sizes[at], "Capacity")) || byPath.get(path ?? "")?.bytes;
      const others = all.filter((other) => path && other.path === path && other.domain !== domain);
      const facts = { path, bytes, backing: [...chain].slice(1), sharedWith: others.map((other) => other.domain.name) };
      return [`${domain.uuid} ${target}`, facts];
    }),
  );
}

/** What `up` would refuse, for each bridge and network that a NIC is on. */
async function readFaults(context: Context, domains: readonly Domain[]): Promise<Map<string, string | undefined>> {
  const { bridges } = await hostFacts(context);
  const faultOf = async (wiring: Wiring): Promise<string | undefined> => {
    if (wiring.bridge && !bridges.includes(wiring.bridge)) return `${wiring.bridge} is no Linux bridge of this host`;
    const fault = await wiringFault(context, attachmentTo(wiring));
    return fault?.harmless ? undefined : fault?.problem;
  };
  const faults = new Map<string, string | undefined>();
  for (const nic of domains.flatMap(({ definition }) => select(definition, "devices/interface"))) {
    const wiring = wiringOf(nic);
    if (wiring && !faults.has(stableJson(wiring))) faults.set(stableJson(wiring), await faultOf(wiring));
  }
  return faults;
}
