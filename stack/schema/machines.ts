import * as z from "zod";
import { parseSshDestination } from "../../core/connection";
import { MACHINE_DEFAULTS as defaults } from "../../core/machine-defaults";
import { formatMiB } from "../../core/sizes";
import * as field from "./fields";
import { architecture } from "./images";

export const MAX_MACHINES = 5000;

const nicSchema = z.strictObject({
  name: field.text.describe("The network."),
  address: field.cidr.optional().describe("A static address with its prefix length. By default: DHCP."),
  mac: field.mac.optional().describe("By default it is derived from the stack's, machine's and network's names."),
  ports: z
    .record(field.matching(/^[1-9]\d{0,4}$/, "not a port", "Use the guest's port number."), field.port)
    .optional()
    .describe("On a `user` network: guest port to port on 127.0.0.1. Ports 22 and 6443 are always forwarded."),
});

const dataDiskSchema = z.strictObject({
  size: field.size.describe("It can grow, never shrink."),
  mount: field.absolutePath.optional().describe("Format the disk if it is blank, and mount it here."),
  filesystem: z.enum(["ext4", "xfs"]).default("ext4").describe("Used only when the disk is blank."),
  retain: field.flag.default(true).describe("Keep the disk on the host when it or its machine leaves the stack."),
  adopt: field.text.optional().describe("Take over this existing disk, such as one retained earlier."),
});

const runStepSchema = z.strictObject({
  name: field.name.describe("Unique within the machine."),
  command: field.text.describe("Runs as the login user, and again when its text changes or the machine is rebuilt."),
});

/** YAML 1.1 tools turn `on` and `off` into booleans. */
const power = z.union([z.enum(["on", "off"]), z.boolean().transform((on) => (on ? "on" : "off"))]);

/** Every field is optional here, so that an instance overrides only what it names. Defaults come afterwards. */
const fields = {
  host: field.text.optional().describe("The hypervisor. By default the only one. Moving needs a rebuild."),
  image: field.text.optional().describe("By default the only one. Changing it needs a rebuild."),
  cpus: field.integer(1, 1024).optional().describe(`Virtual CPUs; ${defaults.cpus} by default. Needs a restart.`),
  memory: field.size.optional().describe(`${formatMiB(defaults.memoryMiB)} by default. Needs a restart.`),
  disk: field.size.optional().describe(`The root disk; ${formatMiB(defaults.diskMiB)} by default. It can grow.`),
  firmware: z
    .enum(["bios", "uefi", "efi"])
    .transform((firmware) => (firmware === "efi" ? "uefi" : firmware))
    .optional()
    .describe("`bios` by default, and `uefi` on arm64. Needs a rebuild."),
  arch: architecture.optional().describe("By default the image's."),
  networks: z
    .array(z.union([field.text.transform((name): NicSpec => ({ name })), nicSchema]))
    .min(1)
    .optional()
    .describe("The first is the primary: SSH, default route and node address. By default the only network."),
  dataDisks: z.record(field.hostname, dataDiskSchema).optional().describe("Disks that outlive a rebuild, by name."),
  userData: field.text
    .optional()
    .describe("A cloud-config, or the path of one, merged into the generated one. Changing it needs a rebuild."),
  run: z.array(runStepSchema).optional().describe("Commands to run in order, before the machine joins a cluster."),
  autostart: field.flag.optional().describe("Start with the host; true by default."),
  power: power.optional().describe("`on` by default."),
  wait: field.flag.optional().describe("Wait until cloud-init has finished and SSH answers; true by default."),
  bootTimeout: field.duration
    .optional()
    .describe(`How long to wait for that; ${defaults.bootTimeoutSeconds}s by default.`),
  generation: field.integer(0, 1e6).optional().describe("1 by default. Raising it erases and rebuilds the root disk."),
  protect: field.flag.optional().describe("Refuse to delete or rebuild the machine."),
  renamedFrom: field.hostname.optional().describe("The name that it had before, so that it is not deleted."),
  adopt: field.text.optional().describe("Take over the existing VM of this name, untouched."),
  ssh: field
    .parsed(z.string().trim(), (destination) => (parseSshDestination(destination), destination))
    .optional()
    .describe("`user@host` or `user@host:port` of a machine that already runs, in place of `host` and `image`."),
  address: field.address.optional().describe("With `ssh`: the address that other machines use, if it is another."),
  lost: field.flag
    .optional()
    .describe("With `ssh`: it is gone for good, and is evicted and forgotten with no contact."),
  ...field.sshFields,
};

const instanceSchema = z.strictObject(fields);

export const machineSchema = z.strictObject({
  ...fields,
  count: field.integer(0, MAX_MACHINES).optional().describe("Make `<name>-1` to `<name>-N`, at consecutive addresses."),
  instances: z
    .record(field.hostname, instanceSchema.nullable())
    .optional()
    .describe("Machines by their full names, each with the fields that it overrides."),
});

export type NicSpec = z.output<typeof nicSchema>;
export type DataDiskSpec = z.output<typeof dataDiskSchema>;
export type InstanceSpec = z.output<typeof instanceSchema>;
export type MachineSpec = z.output<typeof machineSchema>;
