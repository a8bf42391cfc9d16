import { UserError } from "../../core/errors";
import { readFragment } from "../../core/libvirt/check-fragments";
import { fittingsDrift, fittingsPending, hasFittings, lackedFittings } from "../../core/libvirt/fittings";
import { basicDrift, fitHardware, retiredDisks } from "../../core/libvirt/hardware";
import { ledgerOf } from "../../core/libvirt/ledger";
import { MARK_NAMESPACE, MARK_PREFIX, setMark } from "../../core/libvirt/mark";
import { strayDevices } from "../../core/libvirt/refit";
import { machineOfVolume } from "../../core/libvirt/volumes";
import { formatMark } from "../../core/owner-mark";
import type { KvmAttachment, KvmPlacement } from "../../core/resources/kvm";
import { createXml, formatXml, tag } from "../../core/xml";
import { poll } from "../concurrency";
import type { BuildOrder, Driver } from "../machines/driver";
import { machineResource } from "../machines/machine";
import type { Context } from "../plugin/context";
import { notesBeforeDetaching } from "./attachments";
import { buildDomain, domainErasures, preflight, removeDomain } from "./build-domain";
import { checkFittings, lacksReadOnlyShares } from "./check-fittings";
import { markedDomains } from "./domains";
import { claimFittings, settleFittings, spareTpm } from "./fit-domain";
import { growDiskCommands, undersizedDisks } from "./grow-disks";
import { addresses, explainSilence } from "./guest-addresses";
import { findDomain, type KvmPlan, ownVolumes, type SeenDomain } from "./inspect-domain";
import { locked } from "./lock";
import { checkPassthrough } from "./passthrough";
import { onPool } from "./pool-claim";
import { type Command, ignoreRefusal, INPUT, lines, Virsh } from "./virsh";

const SHUTDOWN_SECONDS = 180;

export const driver: Driver<KvmPlacement, KvmAttachment, SeenDomain> = {
  kind: "kvm",
  guestAgent: "qemu-guest-agent",
  growsOnline: true,
  secureBootResetsFirmware: true,
  locked,

  find: (context, vm) => context.step(`look for the VM ${vm.vmName}`, () => findDomain(context, vm)),
  preflight: (context, plan, seen, base) =>
    context.step(`check the host for ${plan.mark.name}`, async () => {
      plan.domainXml?.forEach(readFragment);
      await preflight(context, plan, seen, base);
      await checkPassthrough(context, { ...plan, uuid: seen?.uuid ?? plan.uuid });
      await checkFittings(context, plan);
    }),
  marked: markedDomains,
  rootGenerations: async (context, plan) =>
    ownVolumes(context, plan)?.flatMap((volume) => machineOfVolume(volume)?.generation ?? []),
  erasures: domainErasures,
  build: (context, plan, ...rest) => context.step(`create the VM ${plan.vmName}`, () => build(context, plan, ...rest)),
  remove: (context, plan, seen) =>
    context.step(`remove the VM ${plan.vmName}`, () => removeDomain(context, plan, seen)),

  drift: (plan, seen) => [
    ...new Set([...basicDrift(seen.definition, plan), ...undersizedDisks(plan, seen).map(({ key }) => key)]),
    ...(isUnclaimed(plan, seen) ? lackedFittings : fittingsDrift)(seen.definition, plan),
    ...(seen.autostart === plan.autostart ? [] : ["autostart" as const]),
  ],
  needsRestart: (plan, { live, definition }) =>
    live !== undefined && (basicDrift(live, plan).length > 0 || fittingsPending(live, definition, plan)),
  configure: (context, plan, seen) =>
    context.step(`change the VM ${plan.vmName}`, () => configure(context, plan, seen)),

  mark: (context, plan, seen) =>
    context.step(`mark the VM ${seen.vmName}`, async () => {
      if (isUnclaimed(plan, seen)) await claimFittings(context, plan, seen);
      await new Virsh(context).run(setMarkCommand({ ...plan, uuid: seen.uuid }, seen.live !== undefined));
    }),
  confirm: (context, plan) =>
    context.step(`mark the VM ${plan.vmName}`, async () => {
      const mark = (live: boolean): Promise<string[]> => new Virsh(context).queryTogether(setMarkCommand(plan, live));
      // The guest may have powered itself off.
      const done = plan.power === "on" && (await mark(true).catch(ignoreRefusal));
      if (!done) await mark(false);
    }),

  start: (context, { vmName, uuid, live, saved }) =>
    context.step(`start the VM ${vmName}`, async () => {
      const virsh = new Virsh(context);
      await virsh.run([live ? "resume" : "start", uuid]);
      // A guest that was paused when it was saved comes back paused.
      if (saved) await virsh.ask(["resume", uuid]);
    }),
  stop: (context, seen, how) => context.step(`stop the VM ${seen.vmName}`, () => stop(context, seen, how)),
  addresses,
  explainSilence,
};

export const domain = onPool(machineResource(driver));

function setMarkCommand({ uuid, mark }: KvmPlan, live: boolean): Command {
  const owner = formatXml(createXml(tag("owner", {}, formatMark(mark))));
  const scope = ["--config", ...(live ? ["--live"] : [])];
  return ["metadata", uuid, "--uri", MARK_NAMESPACE, "--key", MARK_PREFIX, "--set", owner, ...scope];
}

/** Whether the VM is being adopted, with devices that Keelson did not give it. */
function isUnclaimed(plan: KvmPlan, { mark, definition }: SeenDomain): boolean {
  return mark?.deployment !== plan.mark.deployment && !ledgerOf(definition);
}

/** The fittings come in a second step, so that XML which libvirt refuses never leaves the disks without a domain. */
async function build(context: Context, plan: KvmPlan, order: BuildOrder, seen?: SeenDomain): Promise<void> {
  const strays = seen ? strayDevices(seen.definition) : [];
  if (strays.length > 0) context.warn(`a rebuild drops the devices that were added by hand: ${strays.join(", ")}.`);
  if (!hasFittings(plan)) return buildDomain(context, plan, order, seen);
  if (seen) await spareTpm(context, plan, seen);
  const bare = { ...plan, power: "off" as const, fittingsFollow: true };
  await buildDomain(context, bare, order, seen);
  const built = await findDomain(context, plan);
  if (!built) throw new UserError("it was removed while it was being made");
  await configure(context, plan, built);
  if (plan.power === "on") await new Virsh(context).run(["start", built.uuid]);
}

async function configure(context: Context, plan: KvmPlan, seen: SeenDomain): Promise<void> {
  const definition = seen.definition.cloneNode(true) as SeenDomain["definition"];
  fitHardware(definition, { ...plan, lacksReadOnlyShares: await lacksReadOnlyShares(context, plan) });
  setMark(definition, plan.mark);
  const autostart =
    seen.autostart === plan.autostart ? [] : [["autostart", seen.uuid, ...(plan.autostart ? [] : ["--disable"])]];
  const leaving = retiredDisks(seen.definition, plan);
  for (const { path } of leaving.filter(({ path = "" }) => !plan.retired?.includes(path))) {
    context.warn(`kept ${path}, which holds the newest data of a data disk that leaves ${plan.mark.name}.`);
  }
  const commands = [["define", INPUT], ...autostart, ...(await growDiskCommands(context, plan, seen))];
  const notes = await notesBeforeDetaching(context, plan, leaving.length > 0 ? seen : undefined, ({ target }) =>
    leaving.some((disk) => disk.target === target),
  );
  // As input, since a definition can hold a console's password.
  await new Virsh(context).sequence([notes, { commands }], { stdin: formatXml(definition) });
  if (fittingsDrift(definition, plan).length > 0) await settleFittings(context, plan, seen);
  if (seen.live) await driver.mark(context, plan, seen);
}

async function stop(context: Context, seen: SeenDomain, how: "graceful" | "force"): Promise<void> {
  const { uuid, state, saved } = seen;
  const virsh = new Virsh(context);
  const isOff = async (): Promise<boolean> => !lines(await virsh.run(["list", "--uuid"])).includes(uuid);
  if (how === "force") {
    if (saved) await virsh.run(["managedsave-remove", uuid]);
    // It may have stopped by itself meanwhile.
    return void (await virsh
      .run(["destroy", uuid])
      .catch(async (error: unknown) => (await isOff()) || Promise.reject(error)));
  }
  if (state === "paused") await driver.start(context, seen);
  // A guest that is still booting ignores the request, so it is repeated.
  await poll({ what: "the guest to shut down", timeoutSeconds: SHUTDOWN_SECONDS, signal: context.signal }, async () => {
    await virsh.ask(["shutdown", uuid]);
    return isOff();
  });
}
