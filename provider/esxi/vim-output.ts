/** Readers for what `vim-cmd` prints. It quotes nothing, so names and annotations can look like anything else. */

export type Power = "on" | "off" | "suspended";

export interface Listing {
  /** Lines that look like a VM's. One may be part of an annotation, so only `get.summary` settles a match. */
  readonly rows: readonly { readonly id: number; readonly text: string }[];
  /** VMs that hostd could not load, of which it prints the id alone. */
  readonly invalid: readonly number[];
}

export interface Summary {
  readonly name: string;
  readonly datastore: string;
  /** The VMX, relative to its datastore. */
  readonly file: string;
  readonly power: Power;
}

export interface Volume {
  readonly name: string;
  readonly type: string;
  readonly mountPoint: string;
  readonly freeBytes: number;
}

/** The name of the fault that a command printed. The exit code is no guide to whether there was one. */
export function faultOf(output: string): string | undefined {
  return /^\(((?:vim|vmodl)\.fault\.\w+)\) \{/.exec(output.replace(/^(?:Listsummary|Guest information):\s*/, ""))?.[1];
}

export function parseListing(stdout: string, stderr = ""): Listing | undefined {
  if (!/^\s*Vmid\s+Name\s+File\s/m.test(stdout)) return undefined;
  const rows = [...stdout.matchAll(/^(\d+) +(.*\[.*\] .*\.vmx .*)$/gm)];
  const skipped = [...`${stdout}\n${stderr}`.matchAll(/^Skipping invalid VM '(\d+)'/gm)];
  return {
    rows: rows.map(([, id, text = ""]) => ({ id: Number(id), text })),
    invalid: skipped.map(([, id]) => Number(id)),
  };
}

/** hostd writes `%`, `/` and `\` in a display name as `%25`, `%2f` and `%5c`. */
export function unescapeName(name: string): string {
  return name.replace(/%(25|2f|5c)/gi, decodeURIComponent);
}

/** `datastores` are the host's: a name may itself hold `] `, so the path alone does not say where it ends. */
export function parseSummary(output: string, datastores: readonly string[]): Summary | undefined {
  const config = output.slice(Math.max(0, output.indexOf("(vim.vm.Summary.ConfigSummary)")));
  const power = powerStates.get(stringField(output, "powerState") ?? "");
  const path = stringField(config, "vmPathName");
  if (power === undefined || path === undefined) return undefined;
  const [datastore = ""] = datastores
    .filter((name) => path.startsWith(`[${name}] `))
    .sort((a, b) => b.length - a.length);
  const file = datastore === "" ? path : path.slice(datastore.length + 3);
  return { name: unescapeName(stringField(config, "name") ?? ""), datastore, file, power };
}

const powerStates = new Map<string, Power>([
  ["poweredOn", "on"],
  ["poweredOff", "off"],
  ["suspended", "suspended"],
  ["Powered on", "on"],
  ["Powered off", "off"],
  ["Suspended", "suspended"],
]);

export function parsePower(output: string): Power | undefined {
  return powerStates.get(output.trim().split("\n").at(-1)?.trim() ?? "");
}

/** The addresses that Tools reports, by MAC. The top-level address is ignored: it may be a container bridge's. */
export function parseGuestAddresses(output: string): Map<string, string[]> {
  const found = new Map<string, string[]>();
  for (const nic of output.split("(vim.vm.GuestInfo.NicInfo) {").slice(1)) {
    const mac = stringField(nic, "macAddress");
    // A NIC's own addresses come before its MAC. After that, DNS servers have a field of the same name.
    const [own = ""] = nic.split(/^ *macAddress = /m);
    const list = /^\s*ipAddress = \(string\) \[([^\]]*)\]/m.exec(own)?.[1] ?? "";
    if (mac !== undefined) found.set(mac.toLowerCase(), list.match(/[0-9a-f.:]{2,}/gi) ?? []);
  }
  return found;
}

/** The datastores that hostd takes to be within reach. It measures their free space only now and then. */
export function parseDatastores(output: string): Volume[] | undefined {
  const [head = "", ...entries] = output.split(/^ *\(vim\.Datastore\.Summary\) \{/m);
  if (!head.includes("(vim.Datastore.Summary) [")) return undefined;
  return entries
    .filter((entry) => /^ *accessible = true/m.test(entry))
    .map((entry) => ({
      name: unescapeName(stringField(entry, "name") ?? ""),
      type: stringField(entry, "type") ?? "",
      mountPoint: stringField(entry, "url") ?? "",
      freeBytes: Number(/^ *freeSpace = (\d+)/m.exec(entry)?.[1]),
    }));
}

/** The start order of each VM that starts with the host, by id. */
export function parseAutostart(output: string): Map<number, number> | undefined {
  const [head = "", ...entries] = output.split("(vim.host.AutoStartManager.AutoPowerInfo) {");
  if (!head.includes("AutoPowerInfo")) return undefined;
  return new Map(
    entries
      .filter((entry) => stringField(entry, "startAction")?.toLowerCase() === "poweron")
      .map((entry) => [
        Number(/vim\.VirtualMachine:(\d+)/.exec(entry)?.[1]),
        Number(/startOrder = (-?\d+)/.exec(entry)?.[1]),
      ]),
  );
}

/** A VM's entry in that list, as the arguments that `update_autostartentry` takes after its id. */
export function parseAutostartEntry(output: string, id: number): string[] {
  const entry = output.split("AutoPowerInfo) {").find((each) => each.includes(`'vim.VirtualMachine:${id}'`)) ?? "";
  const fields = ["startAction", "startDelay", "startOrder", "stopAction", "stopDelay", "waitForHeartbeat"];
  return fields.map((name) => new RegExp(`\\b${name} = "?([\\w-]+)`).exec(entry)?.[1] ?? "systemDefault");
}

function stringField(block: string, name: string): string | undefined {
  return new RegExp(`^ *${name} = "([^\\n]*)",? *$`, "m").exec(block)?.[1];
}
