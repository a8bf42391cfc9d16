import { UserError } from "../../core/errors";
import { nicsOf } from "../../core/esxi/devices";
import { PORT_GROUP_PREFIX } from "../../core/esxi/paths";
import { Vmx } from "../../core/esxi/vmx";
import type { EsxiPortGroupInputs, SecurityPolicy } from "../../core/resources/esxi";
import type { Context } from "../plugin/context";
import { esxcli, type Flags, waitFor } from "./commands";
import type { Row } from "./esxcli-output";
import { readFile } from "./files";
import { onEsxi } from "./identity";
import { findMarked, ownVms } from "./marked";
import { type ListedPortGroup, listPortGroups, listSwitches, STANDARD } from "./network-lists";
import { type NetworkKind, networkResource } from "./network-object";

/** The ports of a VM that has just stopped take a moment to be freed. */
const RELEASE_TRIES = 5;
const SETTINGS = [
  { key: "promiscuous", flag: "allow-promiscuous", field: "Allow Promiscuous" },
  { key: "macChanges", flag: "allow-mac-change", field: "Allow MAC Address Change" },
  { key: "forgedTransmits", flag: "allow-forged-transmits", field: "Allow Forged Transmits" },
] as const;

function run(context: Context, verb: string, name: string, flags: Flags = {}): Promise<Row[]> {
  return esxcli(context, `${STANDARD} portgroup ${verb}`, { "portgroup-name": name, ...flags });
}

export const portGroupKind: NetworkKind<EsxiPortGroupInputs, ListedPortGroup> = {
  noun: "port group",
  folderPrefix: PORT_GROUP_PREFIX,
  find: async (context, name) => (await listPortGroups(context)).find((each) => each.name === name),

  async apply(context, { name, vswitch, vlan, security }, found) {
    const kept = found?.vswitch === vswitch ? found : undefined;
    if (!kept) {
      await requireSwitch(context, vswitch);
      if (found) await portGroupKind.remove(context, found);
      await run(context, "add", name, { "vswitch-name": vswitch });
    }
    if ((kept?.vlan ?? 0) !== vlan) await run(context, "set", name, { "vlan-id": vlan });
    // One setting cannot be made to inherit again, so all three do, and then the given ones are set.
    if (kept) await run(context, "policy security set", name, { "use-vswitch": "" });
    const flags = SETTINGS.filter(({ key }) => security[key] !== undefined).map(({ key, flag }) => [
      flag,
      security[key],
    ]);
    if (flags.length > 0) await run(context, "policy security set", name, Object.fromEntries(flags) as Flags);
  },

  async read(context, olds, { name, vswitch, vlan }) {
    const [[policy], [inherited]] = await Promise.all([
      run(context, "policy security get", name),
      esxcli(context, `${STANDARD} policy security get`, { "vswitch-name": vswitch }),
    ]);
    const security: SecurityPolicy = Object.fromEntries(
      SETTINGS.filter(
        ({ key, field }) => olds.security[key] !== undefined || policy?.flag(field) !== inherited?.flag(field),
      ).map(({ key, field }) => [key, policy?.flag(field)]),
    );
    return { vswitch, vlan, security };
  },

  async heldByOwnVm(context, { name }, deploymentId) {
    const vms = ownVms(await findMarked(context, deploymentId));
    const texts = await Promise.all(vms.map(({ file }) => readFile(context, file)));
    return texts.some((text) => nicsOf(Vmx.parse(text ?? "")).some(({ portGroup }) => portGroup === name));
  },

  async remove(context, { name, vswitch, clients }) {
    let tries = 0;
    await waitFor(context, "its ports to be freed", 60, async () => {
      if (clients === 0 || !(await portGroupKind.find(context, name))?.clients) return true;
      if (++tries < RELEASE_TRIES) return false;
      throw new UserError(
        `running VMs or the host itself still use it on "${vswitch}". Move or stop them, and run again`,
      );
    });
    await run(context, "remove", name, { "vswitch-name": vswitch });
    return true;
  },
};

export const portGroup = onEsxi(networkResource(portGroupKind));

async function requireSwitch(context: Context, wanted: string): Promise<void> {
  const names = (await listSwitches(context)).map(({ name }) => name);
  if (names.includes(wanted)) return;
  throw new UserError(
    `the vSwitch "${wanted}" does not exist. The host has: ${names.join(", ")}. With \`uplinks\`, Keelson makes it`,
  );
}
