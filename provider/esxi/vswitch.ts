import { UserError } from "../../core/errors";
import { SWITCH_PREFIX } from "../../core/esxi/paths";
import { sameValue } from "../../core/objects";
import type { EsxiSwitchInputs } from "../../core/resources/esxi";
import type { Context } from "../plugin/context";
import { esxcli, type Flags } from "./commands";
import { onEsxi } from "./identity";
import { type ListedSwitch, listSwitches, STANDARD } from "./network-lists";
import { type NetworkKind, networkResource } from "./network-object";

const DEFAULT_MTU = 1500;

export const switchKind: NetworkKind<EsxiSwitchInputs, ListedSwitch> = {
  noun: "vSwitch",
  folderPrefix: SWITCH_PREFIX,
  find: async (context, name) => (await listSwitches(context)).find((each) => each.name === name),

  async apply(context, { name, uplinks, mtu }, found) {
    const run = (verb: string, flags: Flags = {}): Promise<unknown> =>
      esxcli(context, `${STANDARD} ${verb}`, { "vswitch-name": name, ...flags });
    const present = found?.uplinks ?? [];
    const missing = uplinks.filter((uplink) => !present.includes(uplink));
    if (missing.length > 0) await requireFree(context, missing);
    if (!found) await run("add");
    if ((found?.mtu ?? DEFAULT_MTU) !== mtu) await run("set", { mtu });
    for (const uplink of missing) await run("uplink add", { "uplink-name": uplink });
    // A new uplink may carry nothing until it is made active.
    if (uplinks.length > 0) await run("policy failover set", { "active-uplinks": uplinks.join(",") });
    for (const uplink of present.filter((each) => !uplinks.includes(each)))
      await run("uplink remove", { "uplink-name": uplink });
  },

  async read(context, olds, { name, mtu, uplinks }) {
    if (!sameValue(uplinks.toSorted(), olds.uplinks.toSorted())) return { mtu, uplinks };
    if (uplinks.length === 0) return { mtu };
    const [policy] = await esxcli(context, `${STANDARD} policy failover get`, { "vswitch-name": name });
    const active = policy?.list("Active Adapters") ?? [];
    return { mtu, uplinks: olds.uplinks.filter((uplink) => active.includes(uplink)) };
  },

  async remove(context, { name, portGroups }) {
    if (portGroups.length > 0) {
      context.warn(
        `The vSwitch "${name}" stays, since it has port groups that are not this stack's: ${portGroups.join(", ")}`,
      );
      return false;
    }
    await esxcli(context, `${STANDARD} remove`, { "vswitch-name": name });
    return true;
  },
};

export const virtualSwitch = onEsxi(networkResource(switchKind));

async function requireFree(context: Context, wanted: readonly string[]): Promise<void> {
  for (const { name, uplinks } of await listSwitches(context)) {
    const taken = uplinks.find((uplink) => wanted.includes(uplink));
    if (taken === undefined) continue;
    throw new UserError(
      `${taken} is an uplink of the vSwitch "${name}", and is never taken from it. ` +
        `Choose a free NIC, or give \`vswitch: ${name}\` with no \`uplinks\` to add a port group there`,
    );
  }
}
