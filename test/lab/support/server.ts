import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { debian } from "./installers";
import type { Host, LabNetwork } from "./network";
import { argv, type Command, local, Place, type Running } from "./process";
import { scratch, uniqueName } from "./scratch";
import { serverRoot } from "./server-root";

export interface ServerOptions {
  readonly name: string;
  /** On the LAN, such as 192.0.2.2. */
  readonly address: string;
  /** A hypervisor: libvirt runs, `br0` is on the LAN, and `ops` is in the libvirt group and has no sudo. */
  readonly kvm?: boolean;
  /** It can run a kubelet and pods. It then has this machine's cgroup v1, where other servers but hypervisors see v2. */
  readonly pods?: boolean;
  /** Folders or files of this machine to show inside, each to its path there. */
  readonly binds?: Record<string, string>;
  /** Like `binds`, read-only. */
  readonly readOnlyBinds?: Record<string, string>;
  /** More Debian packages. Each different list builds a root file system of its own, which takes a minute. */
  readonly packages?: readonly string[];
  /** A root file system from `plainRoot`, in place of the usual one. */
  readonly root?: string;
  /** Whether the laptop's known_hosts gets the server's key. Default: true. */
  readonly known?: boolean;
}

/** What systemd-nspawn ends with when its container asks to be booted again. */
const REBOOT_EXIT_CODE = 133;

/** A kubelet sets these for the whole kernel unless they read as it wants, so it is shown plain files in their place. */
const ALLOW_PODS = `for cgroup in $(findmnt --noheadings --list --types cgroup --output TARGET); do mount -o remount,bind,rw "$cgroup"; done
ln -sf /dev/null /dev/kmsg; mount --make-rshared /
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp /run/setting.XXXXXX); echo "\${setting#*=}" >"$file"; mount --bind "$file" "/proc/sys/\${setting%=*}"
done`;

/**
 * A container with systemd and sshd, on a lab network. The laptop logs in as `ops`, who may sudo unless it is a
 * hypervisor. `run`, `attempt` and `start` act as root, and not through SSH.
 */
export class Server extends Place {
  readonly name: string;
  readonly address: string;
  /** `ops@address`. */
  readonly ssh: string;
  /** The libvirt URI for a stack file. */
  readonly uri: string;
  /** The public host key, as `ssh-ed25519 AAAA…`. */
  hostKey = "";
  private readonly dir: string;
  private container?: Running;
  private init = "";

  private constructor(
    private readonly network: LabNetwork,
    /** The server's network namespace. */
    readonly host: Host,
    private readonly root: string,
    private readonly options: ServerOptions,
  ) {
    super();
    ({ name: this.name, address: this.address } = options);
    this.ssh = `ops@${this.address}`;
    this.uri = `qemu+ssh://${this.ssh}/system`;
    this.dir = scratch(this.name);
  }

  static async start(network: LabNetwork, options: ServerOptions) {
    const [root] = await Promise.all([options.root ?? serverRoot(options.packages), debian(["systemd-container"])]);
    const host = await network.host(options.name, options.address, { bridge: options.kvm ? "br0" : undefined });
    const server = new Server(network, host, root, options);
    await server.personalize();
    await server.powerOn();
    await server.addUser();
    return server;
  }

  override wrap(command: Command) {
    const env = ["HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "LANG=C.UTF-8"];
    return ["nsenter", `--target=${this.init}`, "--all", "--root", "--wd", "env", "-i", ...env, ...argv(command)];
  }

  /** Runs virsh on the system connection. */
  virsh(...args: string[]) {
    return this.run(["virsh", "--quiet", "--connect=qemu:///system", ...args]);
  }

  async write(path: string, content: string | Buffer, mode = "0644") {
    await this.run(["sh", "-ec", 'mkdir -p "${1%/*}"; cat >"$1"; chmod "$2" "$1"', "write", path, mode], {
      input: content,
    });
  }

  /** A file that the server has written, even while it is off. Empty if there is none. */
  written(path: string) {
    const file = join(this.dir, "upper", path);
    return existsSync(file) ? readFileSync(file, "utf8") : "";
  }

  /** Mounts a small file system, such as `8M`, for tests of a full disk. */
  async mountTmpfs(path: string, size: string) {
    await this.run(["mount", "--mkdir", "-t", "tmpfs", "-o", `size=${size},mode=0755`, "tmpfs", path]);
  }

  /** Boots the server, with the files that it had. */
  async powerOn() {
    const { binds = {}, readOnlyBinds = {}, pods, kvm } = this.options;
    const container = local.start([
      ...(pods || kvm ? [] : ["env", "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1"]),
      "unshare",
      "--mount",
      "--propagation=slave",
      join(__dirname, "boot-server.sh"),
      this.root,
      this.dir,
      uniqueName(this.name),
      `--machine=${this.name}`,
      ...(pods ? ["--capability=all"] : []),
      `--network-namespace-path=/run/netns/${this.host.namespace}`,
      ...Object.entries(binds).map(([from, to]) => `--bind=${from}:${to}`),
      ...Object.entries(readOnlyBinds).map(([from, to]) => `--bind-ro=${from}:${to}`),
    ]);
    this.container = container;
    void container.done.then(({ code }) => code === REBOOT_EXIT_CODE && this.powerOn());
    await container.until(`${this.name} to boot`, async () => {
      const { pid } = container.child;
      this.init = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
      // Until it has become systemd, the child may still have this machine's root.
      if (readFileSync(`/proc/${this.init}/comm`, "utf8") !== "systemd\n") return false;
      return (await this.attempt(["systemctl", "is-active", "ssh.service"])).code === 0;
    });
    await this.allowNetworkSettings();
    if (pods) await this.run(ALLOW_PODS);
  }

  /** Cuts the power: every process ends at once, guests included, and the server stops answering. */
  async powerOff() {
    await this.host.killAll();
    await this.container?.done;
  }

  /** Removes the server. Another may then take its address. */
  async stop() {
    await this.powerOff();
    await this.network.remove(this.host);
    await local.run(["rm", "-rf", "--one-file-system", this.dir]);
  }

  /** Writes the files that differ between servers into the overlay, before the first boot. */
  private async personalize() {
    const put = (path: string, text: string) => {
      const file = join(this.dir, "upper", path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    };
    put("etc/hostname", `${this.name}\n`);
    put("etc/hosts", `127.0.0.1 localhost\n${this.address} ${this.name}\n`);
    put("etc/resolv.conf", `nameserver ${this.network.gateway.address}\n`);
    put("etc/machine-id", `${randomBytes(16).toString("hex")}\n`);
    // libvirt starts no guest while D-Bus offers systemd-machined, which is masked here.
    put("usr/share/dbus-1/system-services/org.freedesktop.machine1.service", "");
    if (!this.options.kvm) {
      // systemd takes an empty unit for a masked one.
      for (const unit of ["service", "socket"]) put(`etc/systemd/system/libvirtd.${unit}`, "");
      put("etc/sudoers.d/ops", "ops ALL=(ALL) NOPASSWD:ALL\n");
    }

    const key = join(this.dir, "upper/etc/ssh/ssh_host_ed25519_key");
    mkdirSync(dirname(key));
    await local.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key]);
    this.hostKey = readFileSync(`${key}.pub`, "utf8").trim();
    if (this.options.known ?? true) await this.makeKnown();
  }

  private async makeKnown() {
    const file = join(this.network.laptop.home, ".ssh", "known_hosts");
    appendFileSync(file, "");
    const others = readFileSync(file, "utf8")
      .split("\n")
      .filter((line) => line && !line.startsWith(`${this.address} `));
    writeFileSync(file, [...others, `${this.address} ${this.hostKey}`, ""].join("\n"));
  }

  private async addUser() {
    await this.write("/home/ops/.ssh/authorized_keys", `${this.network.publicKey}\n`, "0600");
    await this.run("chown -R ops: /home/ops; systemctl start systemd-user-sessions.service");
    if (this.options.kvm) await this.run("usermod --append --groups libvirt ops; virsh --quiet capabilities");
  }

  /** nspawn makes /proc/sys and /sys read-only. This opens the parts that belong to the server's own network. */
  private async allowNetworkSettings() {
    await this.run(`mount --mkdir -t proc proc /run/proc; mount --bind /run/proc/sys/net /proc/sys/net
      mount --mkdir -t sysfs sysfs /run/sys; mount -o remount,rw /run/sys
      mount --bind /run/sys/devices/virtual/net /sys/devices/virtual/net; umount /run/proc /run/sys`);
  }
}
