import * as z from "zod";
import { parseInterfaceName } from "../../core/cloud-init/network";
import { parseSshDestination } from "../../core/connection";
import { parseAddressList } from "../../core/routing";
import * as field from "./fields";
import { settingSchemas } from "./machine-settings";

export const MAX_MACHINES = 5000;

const nicSchema = z.strictObject({
  name: field.text.describe("The network."),
  address: z
    .union([field.cidr, field.parsed(z.array(field.cidr), parseAddressList)])
    .optional()
    .describe("A static address with its prefix length, or a list, whose first is used to log in. By default: DHCP."),
  mac: field.mac.optional().describe("By default it is derived from the stack's, machine's and network's names."),
  interface: field
    .parsed(field.text, parseInterfaceName)
    .optional()
    .describe("Its name in the guest, such as `eth0`. By default `enx` and the MAC's digits."),
  ports: z
    .record(field.matching(/^[1-9]\d{0,4}$/, "not a port", "Use the guest's port number."), field.port)
    .optional()
    .describe("On a `user` network: guest port to port on 127.0.0.1. Ports 22 and 6443 are always forwarded."),
});

const dataDiskSchema = z.strictObject({
  size: field.size.describe("It can grow, never shrink."),
  mount: field.absolutePath.optional().describe("Format the disk if it is blank, and mount it here."),
  filesystem: z.enum(["ext4", "xfs"]).default("ext4").describe("Used only when the disk is blank."),
  pool: field.text
    .optional()
    .describe(
      "One of the host's `pools`, or `default` for its own storage. By default the machine's. A change moves the disk, with a restart.",
    ),
  retain: field.flag.default(true).describe("Keep the disk on the host when it or its machine leaves the stack."),
  adopt: field.text
    .optional()
    .describe("Take over this existing disk: one retained earlier, or by its whole path one that the adopted VM has."),
});

const runStepSchema = z.strictObject({
  name: field.name.describe("Unique within the machine."),
  command: field.text.describe("Runs as the login user, and again when its text changes or the machine is rebuilt."),
});

/** Every field is optional here, so that an instance overrides only what it names. Defaults come afterwards. */
const fields = {
  host: field.text
    .optional()
    .describe("The hypervisor. By default the only one. Another needs `movedFrom`, or a rebuild."),
  movedFrom: field.text
    .optional()
    .describe("With a new `host`: the one that it is on now, to move it with its disks. Remove it afterwards."),
  image: field.text
    .optional()
    .describe(
      "One of `keelson:images`, by default the only one, or a name from the catalogue such as `ubuntu-24.04`. Changing it needs a rebuild.",
    ),
  ...settingSchemas,
  networks: z
    .array(z.union([field.text.transform((name): NicSpec => ({ name })), nicSchema]))
    .optional()
    .describe("The first is the primary: SSH, default route and node address. By default the only network."),
  dataDisks: z.record(field.hostname, dataDiskSchema).optional().describe("Disks that outlive a rebuild, by name."),
  run: z.array(runStepSchema).optional().describe("Commands to run in order, before the machine joins a cluster."),
  renamedFrom: field.hostname.optional().describe("The name that it had before, so that it is not deleted."),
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
