import pLimit from "p-limit";
import { UserError } from "../../core/errors";
import { onDatastore } from "../../core/esxi/paths";
import { removeFiles } from "../erasing/esxi";
import { perHost } from "../per-host";
import type { Context } from "../plugin/context";
import { vim } from "./commands";
import { readFile, writeSmallFile } from "./files";
import { parseAutostart, parseAutostartEntry } from "./vim-output";

const MANAGER = "hostsvc/autostartmanager";
/** On a datastore, this says that it was Keelson that switched the host's autostart on. */
const SWITCHED_ON = ".keelson-autostart";
const START_DELAY_SECONDS = 10;
const STOP_DELAY_SECONDS = 120;

/** Two VMs must not take the same place in the order. */
const autostartTurnsOn = perHost(() => pLimit(1));

/** The place in the order of each VM that starts with the host, by id. */
export async function autostartOrder(context: Context): Promise<Map<number, number>> {
  const order = parseAutostart(await vim(context, `${MANAGER}/get_autostartseq`));
  if (!order) throw new UserError("the host's autostart order could not be read");
  return order;
}

/** Puts a VM last in the host's start order, or takes it out. */
export function setAutostart(context: Context, id: number, wanted: boolean, datastore: string): Promise<void> {
  return autostartTurnsOn(context)(async () => {
    const order = await autostartOrder(context);
    if (order.has(id) === wanted) return;
    if (wanted) await enableHostAutostart(context, order.size, datastore);
    // The host refuses a place beyond the number of VMs that have one, even where their places have gaps.
    const place = [...order.values()].filter((each) => each > 0).length + 1;
    const entry = wanted
      ? [id, "powerOn", START_DELAY_SECONDS, place, "guestShutdown", STOP_DELAY_SECONDS]
      : ["--", id, "none", 0, -1, "none", 0];
    await vim(context, `${MANAGER}/update_autostartentry`, ...entry, "systemDefault");
  });
}

/** A VM that comes back into the order comes last, with Keelson's delays. */
export async function warnOfLostEntry(context: Context, id: number): Promise<void> {
  const entry = parseAutostartEntry(await vim(context, `${MANAGER}/get_autostartseq`), id);
  context.warn(
    "it leaves the host's start order, which forgets its place and delays. Once it has autostart again, this " +
      `puts them back there: vim-cmd ${MANAGER}/update_autostartentry -- ${id} ${entry.join(" ")}`,
  );
}

async function enableHostAutostart(context: Context, listed: number, datastore: string): Promise<void> {
  if (/enabled = true/.test(await vim(context, `${MANAGER}/get_defaults`))) return;
  if (listed > 0) {
    return context.warn(
      "Autostart is switched off on this host, and switching it on would start other VMs too. " +
        `To do so, run there: vim-cmd ${MANAGER}/enable_autostart true`,
    );
  }
  await writeSmallFile(context, onDatastore(datastore, SWITCHED_ON), "Keelson switched autostart on.\n");
  await vim(context, `${MANAGER}/enable_autostart`, "true");
}

/** Switches the host's autostart off again, if we switched it on and no VM uses it any more. */
export async function restoreAutostart(context: Context, datastore: string): Promise<void> {
  const note = onDatastore(datastore, SWITCHED_ON);
  if ((await readFile(context, note)) === undefined || (await autostartOrder(context)).size > 0) return;
  await vim(context, `${MANAGER}/enable_autostart`, "false");
  await removeFiles(context, onDatastore(datastore, ""), [SWITCHED_ON]);
}
