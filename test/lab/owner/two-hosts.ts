import type { Program } from "../../support/driven";
import type { Server } from "../support";
import { DrivenMoves } from "../support/move-driven";
import { KvmWorld } from "./kvm";
import type { StackFile, Token, View, World } from "./world";

const HOSTS = ["rack", "annex"];
const isShared = (key: string) => key === "image" || key.startsWith("pool");
/** The host and the name there, of a file or VM in a view. */
const split = (name: string) => name.split(/:(.*)/) as [string, string];

/** Two libvirt servers, between which machines move. In its views, each name starts with its host's. */
export class TwoHostWorld implements World {
  readonly hosts = HOSTS;
  readonly obstacles = {};
  readonly types: World["types"];
  readonly pools: World["pools"];
  readonly hands: World["hands"];
  readonly waysOn: World["waysOn"];
  private stack!: DrivenMoves;

  private constructor(
    private readonly servers: Record<string, Server>,
    private readonly worlds: Record<string, KvmWorld>,
  ) {
    const { types, pools, hands, waysOn } = worlds.rack!;
    [this.types, this.pools] = [types, pools];
    const onItsHost =
      (name: string): World["hands"][string] =>
      (target) => {
        const [host, key] = split(target.vm.key);
        const disks = target.vm.disks.map((disk) => ({ ...disk, file: split(disk.file)[1] }));
        return worlds[host]!.hands[name]!({
          vm: { ...target.vm, key, disks },
          file: split(target.file)[1],
          fresh: target.fresh,
          sign: (file) => target.sign(`${host}:${file}`),
        });
      };
    this.hands = Object.fromEntries(Object.keys(hands).map((name) => [name, onItsHost(name)]));
    this.waysOn = waysOn.map(([{ source }], index) => [
      new RegExp(`^(${HOSTS.join("|")}): .*?${source}`),
      (host, ...parts) => worlds[host!]!.waysOn[index]![1](...parts),
    ]);
  }

  static async on(rack: Server, annex: Server) {
    return new TwoHostWorld({ rack, annex }, { rack: await KvmWorld.on(rack), annex: await KvmWorld.on(annex) });
  }

  async begin() {
    await Promise.all(Object.values(this.worlds).map((world) => world.begin()));
    return (this.stack = new DrivenMoves(this.servers, ""));
  }

  program(file: StackFile): Program {
    const resources = HOSTS.flatMap((host) => {
      const own = Object.entries(file).filter(([, entry]) => (entry.host ?? HOSTS[0]) === host);
      const keyOf = (key: string) => (isShared(key) ? `${key} on ${host}` : key);
      return Object.entries(this.worlds.rack!.program(Object.fromEntries(own))).map(([key, [type, inputsOf]]) => {
        const movedFrom = file[key.split(".")[0]!]?.movedFrom;
        const inputs = (of: any) => ({
          ...inputsOf((name) => of(keyOf(name))),
          host,
          movedFrom,
          formerHost: movedFrom && type === this.types.machine ? this.formerHost(of, movedFrom) : undefined,
        });
        return [keyOf(key), [type, inputs]] as [string, Program[string]];
      });
    });
    const rank = (key: string) => Number(!key.includes(" on "));
    return Object.fromEntries(resources.sort(([a], [b]) => rank(a) - rank(b)));
  }

  private formerHost(of: any, host: string) {
    return { kind: "kvm", connection: this.stack.configOf(host), placement: { folder: of(`pool on ${host}`).folder } };
  }

  async look(): Promise<View> {
    const views = await Promise.all(HOSTS.map((host) => this.worlds[host]!.look()));
    const all = <Item>(items: (view: View, on: (name: string) => string) => Item[]) =>
      views.flatMap((view, index) => items(view, (name) => `${HOSTS[index]}:${name}`));
    return {
      files: new Map(all(({ files }, on) => [...files].map(([file, tokens]) => [on(file), tokens] as const))),
      links: new Map(all(({ links = [] }, on) => [...links].map(([link, to]) => [on(link), on(to)] as const))),
      vms: all(({ vms }, on) =>
        vms.map((vm) => ({
          ...vm,
          key: on(vm.key),
          disks: vm.disks.map((disk) => ({ ...disk, file: on(disk.file) })),
        })),
      ),
    };
  }

  isInSight = (file: string) => this.worlds.rack!.isInSight(split(file)[1]);

  async write(writes: [string, Token][]) {
    for (const host of HOSTS) {
      const own = writes.filter(([file]) => split(file)[0] === host);
      await this.worlds[host]!.write(own.map(([file, token]) => [split(file)[1], token]));
    }
  }
}
