/** What the preview of a move says and refuses. It only reads. */
import { relocationsOf } from "../../core/moving";
import type { HypervisorKind } from "../../core/names";
import type { KvmPlacement } from "../../core/resources/kvm";
import type { MachineInputs, MachineOutputs } from "../../core/resources/machine";
import { formatBytes } from "../../core/sizes";
import type { VmPlan } from "../machines/driver";
import { identityOf, planOf, retiredBy, storedPlan } from "../machines/plan";
import { isRebuildAsked } from "../machines/root-disk";
import type { Context } from "../plugin/context";
import type { Proposal } from "../plugin/resource";
import { checkRelocation, misplacedDisks } from "./between-pools";
import type { Measured } from "./checks";
import type { End } from "./end";
import { MachineMove } from "./machine-move";
import type { HeldDisk } from "./mover";

type Stored = MachineInputs & MachineOutputs;

export async function foreseeMove(
  kind: HypervisorKind,
  context: Context,
  proposal: Proposal<MachineInputs>,
  olds: Stored,
): Promise<void> {
  const { news, unknown } = proposal;
  if (unknown.has("storage") || unknown.has("formerHost")) return;
  const inputs = withStandIns(proposal, olds);
  const machineMove = new MachineMove(kind, context, inputs, olds);
  const identity = identityOf(kind, context, inputs, olds);
  const plan = planOf(inputs, identity, storedPlan(context, olds).mark, retiredBy(olds, inputs, identity));

  const { step, move, there } = (await machineMove.look(plan)) ?? {};
  if (move && there && step === "carry") {
    const disks = await move.check(there, "preview");
    const when = inputs.wait ? "once it has answered" : "once the copy is verified";
    return context.warn(
      `it moves from ${move.far.host} to ${inputs.host}: ${copying(disks, inputs)} The old VM is removed ${when}.`,
    );
  }
  if (move && step === "back out") {
    const since = ` What it has written on ${move.far.host} stays there. To take that along, finish the move first.`;
    return context.warn(`it goes back to its disks on ${inputs.host}, as they were when it left.${there ? since : ""}`);
  }
  if (inputs.host !== olds.host) return;
  const known = { placement: news.placement, storage: news.storage, dataDisks: news.dataDisks ?? [] };
  const relocations = relocationsOf(olds, known, isRebuildAsked(olds, inputs.generation));
  if (relocations.length > 0) await foreseeRelocation(machineMove.end({ ...plan, relocations }), olds, inputs);
}

function foreseeRelocation(end: End, olds: Stored, inputs: MachineInputs): Promise<void> {
  const { context, driver, plan } = end;
  const lookup: VmPlan = { ...plan, placement: olds.placement };
  return driver.locked(context, async () => {
    const seen = await driver.find(context, lookup);
    const moves = seen ? await misplacedDisks(end, seen) : [];
    if (!seen || moves.length === 0) return;
    context.warn(`a change of pool: ${copying(await checkRelocation(end, seen, moves, "preview"), inputs)}`);
  });
}

function copying(disks: readonly (HeldDisk & Measured)[], { stageRestarts }: MachineInputs): string {
  const total = formatBytes(disks.reduce((sum, { bytes }) => sum + bytes, 0));
  const each = disks.map(({ name = "root disk", bytes }) => `${name} ${formatBytes(bytes)}`).join(", ");
  return `${total} to copy (${each}). It is off meanwhile${stageRestarts ? ", after its cluster has drained it" : ""}.`;
}

/** What a preview does not know yet is left empty, so that it is not checked before the run itself. */
function withStandIns({ news, unknown }: Proposal<MachineInputs>, olds: Stored): MachineInputs {
  const folder = news.host === olds.host ? ((olds.placement as Partial<KvmPlacement>).folder ?? "") : "";
  const standIns: Partial<MachineInputs> = {
    ...olds,
    placement: { folder, datastore: "", pool: news.storage && { folder: news.storage.source.path ?? "" } },
    dataDisks: olds.dataDisks.map((disk) => ({ ...disk, path: news.host === olds.host ? disk.path : "" })),
    nics: olds.nics.map((nic) => ({ ...nic, attachment: { kind: "network", network: nic.network } })),
  };
  return { ...Object.fromEntries([...unknown].map((key) => [key, standIns[key]])), ...news } as MachineInputs;
}
