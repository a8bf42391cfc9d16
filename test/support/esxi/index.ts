import { createHash } from "node:crypto";
import { once } from "node:events";
import { lstatSync, readdirSync } from "node:fs";
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { addVm, type BaseOptions } from "./base-vm";
import { esxcli } from "./esxcli";
import { Guests } from "./guests";
import { Jail, type Result, type Tool } from "./jail";
import { Sshd } from "./sshd";
import { GiB, HostState, settings } from "./state";
import { isValid } from "./vim-output";
import { vimCmd } from "./vim-cmd";
import { head, vmkfstools } from "./vmkfstools";

/** A standalone ESXi host behind a real SSH server. It needs root, BusyBox and, to import images, qemu-img. */
export class SimulatedEsxi {
  readonly host: HostState;
  readonly sshd: Sshd;
  readonly guests: Guests;
  /** Every call of `vim-cmd`, `vmkfstools` and `esxcli`. */
  readonly calls: string[][] = [];
  /** Answers in a tool's place when it returns a result. */
  override?: (argv: string[]) => Result | undefined;
  private readonly servers: Server[] = [];

  constructor(datastore = "datastore1") {
    const tools = Object.entries({ "vim-cmd": vimCmd, vmkfstools, esxcli }).map(([name, tool]): [string, Tool] => [
      name,
      (args) => {
        this.calls.push([name, ...args]);
        return this.override?.([name, ...args]) ?? tool(this.host, args);
      },
    ]);
    this.host = new HostState(new Jail(Object.fromEntries(tools)));
    this.host.addDatastore("BOOTBANK1", 4 * GiB, "vfat");
    this.host.addDatastore("OSDATA-65f0a1b2", 120 * GiB, "VMFSOS");
    this.host.addDatastore(datastore);
    this.sshd = new Sshd(this.host);
    this.guests = new Guests(this.host);
  }

  /** A server for port 22 of every address in a namespace: `address` is the host's, and any other is a guest's. */
  server(address: string) {
    const server = createServer((socket) => {
      socket.on("error", () => {});
      if (socket.localAddress === address) this.sshd.accept(socket);
      else this.guests.accept(socket, socket.localAddress!);
    });
    this.servers.push(server);
    return server;
  }

  /** Serves the host on loopback, and gives the port. */
  async listen() {
    return portOf(this.server("127.0.0.1"));
  }

  /** A connection to a guest's SSH port, made over loopback alone. */
  async dialGuest(address: string): Promise<Socket> {
    const server = createServer((socket) => {
      server.close();
      this.guests.accept(
        socket.on("error", () => {}),
        address,
      );
    });
    const socket = connect(await portOf(server), "127.0.0.1");
    await once(socket, "connect");
    return socket;
  }

  addVm(name: string, options?: BaseOptions) {
    return addVm(this.host, name, { datastore: this.host.datastores[2]!.name, ...options });
  }

  /** The registered VM of this name. */
  vm(name: string) {
    const vm = this.host.vms.find((each) => isValid(this.host, each) && settings(each.loaded).displayname === name);
    if (!vm) throw new Error(`No VM is called ${name}`);
    return vm;
  }

  /** A VM's configuration as hostd has it, with keys in lower case. */
  vmx(name: string) {
    return settings(this.vm(name).loaded);
  }

  /** A disk's size, and the text that it starts with. */
  disk(descriptor: string) {
    const flat = descriptor.replace(/\.vmdk$/, "-flat.vmdk");
    return {
      bytes: lstatSync(this.host.jail.path(flat)).size,
      text: head(this.host, flat, 64).toString().replace(/\0+$/, ""),
    };
  }

  /** Runs a tool as someone at the console would. */
  byHand(tool: "vim-cmd" | "esxcli" | "vmkfstools", ...args: (string | number)[]) {
    const result = { "vim-cmd": vimCmd, vmkfstools, esxcli }[tool](this.host, args.map(String));
    if (result.code !== 0) throw new Error(`${tool} failed: ${result.stdout} ${result.stderr}`);
  }

  /** Every file and folder on the datastores and in /tmp, with its mode, size and digest. */
  files() {
    const found: Record<string, string> = {};
    const visit = (path: string) => {
      const stats = lstatSync(this.host.jail.path(path));
      const digest = stats.isFile()
        ? createHash("md5")
            .update(head(this.host, path, 1 << 17))
            .digest("hex")
        : "";
      found[path] = `${(stats.mode & 0o777).toString(8)} ${stats.isFile() ? stats.size : "-"} ${digest}`;
      if (stats.isDirectory()) for (const name of readdirSync(this.host.jail.path(path))) visit(`${path}/${name}`);
    };
    ["/vmfs/volumes", "/tmp"].forEach(visit);
    return found;
  }

  /** All that a user could see of the host. Two equal snapshots mean that nothing changed. */
  snapshot() {
    const { vms, switches, portGroups, autostartEnabled } = this.host;
    const inventory = vms.map(({ path, loaded, power, starts, autostart }) => ({
      path,
      loaded,
      power,
      starts,
      autostart,
    }));
    return structuredClone({ inventory, switches, portGroups, autostartEnabled, files: this.files() });
  }

  async stop() {
    for (const server of this.servers) server.close();
    this.sshd.dropConnections();
    this.guests.dropConnections();
    await this.sshd.idle();
    this.host.jail.remove();
  }
}

async function portOf(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
