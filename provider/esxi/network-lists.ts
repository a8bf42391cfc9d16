import type { Context } from "../plugin/context";
import { esxcli } from "./commands";

export const STANDARD = "network vswitch standard";

export interface ListedSwitch {
  readonly name: string;
  readonly mtu: number;
  readonly uplinks: readonly string[];
  readonly portGroups: readonly string[];
}

export interface ListedPortGroup {
  readonly name: string;
  readonly vswitch: string;
  readonly vlan: number;
  readonly clients: number;
}

export async function listSwitches(context: Context): Promise<ListedSwitch[]> {
  return (await esxcli(context, `${STANDARD} list`)).map((row) => ({
    name: row.text("Name"),
    mtu: row.number("MTU"),
    uplinks: row.list("Uplinks"),
    portGroups: row.list("Portgroups"),
  }));
}

export async function listPortGroups(context: Context): Promise<ListedPortGroup[]> {
  return (await esxcli(context, `${STANDARD} portgroup list`)).map((row) => ({
    name: row.text("Name"),
    vswitch: row.text("Virtual Switch"),
    vlan: row.number("VLAN ID"),
    clients: row.number("Active Clients"),
  }));
}
