import { parseLibvirtUri } from "../../core/connection";
import { UserError } from "../../core/errors";
import { readFragment } from "../../core/libvirt/check-fragments";
import { fittingsDrift, hasFittings, ignoredPlaces, settledLedger } from "../../core/libvirt/fittings";
import { basicDrift } from "../../core/libvirt/hardware";
import * as ledgers from "../../core/libvirt/ledger";
import { refit } from "../../core/libvirt/refit";
import { script } from "../../core/quoting";
import { createXml, type Element, formatXml, parseXml, select, tag, textAt } from "../../core/xml";
import { deleteVariables } from "../erasing/firmware";
import type { Context } from "../plugin/context";
import type { KvmPlan, SeenDomain } from "./inspect-domain";
import { INPUT, Virsh } from "./virsh";

/** As input, since a definition can hold a console's password. */
async function define(context: Context, definition: Element): Promise<void> {
  await new Virsh(context).sequence([{ commands: [["define", INPUT]] }], { stdin: formatXml(definition) });
}

/** Reads back a definition that was just fitted, and notes in it what libvirt has made of each field. */
export async function settleFittings(context: Context, plan: KvmPlan, seen: SeenDomain): Promise<void> {
  const virsh = new Virsh(context);
  const definition = parseXml(await virsh.run(["dumpxml", "--inactive", "--security-info", seen.uuid]));
  let ledger = ledgers.ledgerOf(definition);
  if (!ledger) return;
  const overruled = plan.domainXml?.length ? basicDrift(definition, plan) : [];
  if (overruled.length > 0) {
    await define(context, seen.definition);
    throw new UserError(`domainXml changes the machine's ${overruled.join(" and ")}. Make them agree with its fields.`);
  }
  const ignored = fittingsDrift(seen.definition, plan).includes("domainXml") ? ignoredPlaces(definition, plan) : [];
  if (ignored.length > 0) {
    context.warn(`libvirt did not keep these of domainXml, as unknown or as its default: ${ignored.join(", ")}.`);
  }
  if (ledger.staleVariables !== undefined && !seen.live) {
    const current = textAt(definition, "os/nvram")?.trim() || (await usualVariables(context, seen.vmName));
    for (const file of new Set([ledger.staleVariables || current, current])) await deleteVariables(context, file);
    ledger = { ...ledger, staleVariables: undefined };
  }
  ledgers.setLedger(definition, settledLedger(ledger, definition, plan));
  await define(context, definition);
}

/** Before 9.2, libvirt names the file only while the domain runs. */
async function usualVariables(context: Context, vmName: string): Promise<string> {
  const isSession = parseLibvirtUri(context.config.uri ?? "qemu:///system").scope === "session";
  const home = isSession ? await context.host.output(script('echo "${XDG_CONFIG_HOME:-$HOME/.config}"')) : "/var/lib";
  return `${home.trim()}/libvirt/qemu/nvram/${vmName}_VARS.fd`;
}

/** Records that an adopted VM's devices are those of its machine's fields. It changes nothing else. */
export async function claimFittings(context: Context, plan: KvmPlan, seen: SeenDomain): Promise<void> {
  if (ledgers.ledgerOf(seen.definition) || !hasFittings(plan)) return;
  const fitted = seen.definition.cloneNode(true) as Element;
  refit(fitted, plan, () => undefined);
  const ledger = settledLedger({ ...ledgers.EMPTY_LEDGER, ...ledgers.ledgerOf(fitted) }, seen.definition, plan);
  const xml = formatXml(createXml(tag("ledger", {}, ledgers.formatLedger(ledger))));
  const place = ["--uri", ledgers.LEDGER_NAMESPACE, "--key", ledgers.LEDGER_PREFIX];
  await new Virsh(context).run([
    "metadata",
    seen.uuid,
    ...place,
    "--set",
    xml,
    "--config",
    ...(seen.live ? ["--live"] : []),
  ]);
}

/** A rebuild undefines the domain, which would clear its TPM, and the data disks that it keeps may be sealed to that. */
export async function spareTpm(context: Context, plan: KvmPlan, seen: SeenDomain): Promise<void> {
  const definition = seen.definition.cloneNode(true) as Element;
  const backend = select(definition, "devices/tpm/backend").find((each) => each.getAttribute("type") === "emulator");
  const stays = plan.tpm || plan.domainXml?.some((text) => select(readFragment(text), "devices/tpm").length > 0);
  if (!backend || !stays) return;
  backend.setAttribute("persistent_state", "yes");
  await define(context, definition);
}
