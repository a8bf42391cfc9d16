import { Entries } from "../../core/import/entries";
import type { FoundVm, Wiring } from "../../core/import/found";
import { StackMistakes } from "../../core/mistakes";
import type { Stack, StackSource } from "../../stack/model";
import { readStack } from "../../stack/read";
import { entriesOnTheOnlyNetwork, reasonToSkip, takenIn } from "./known";
import { type Config, withAdditions } from "./stack-file";

export type PlacedVm = FoundVm & { readonly host: string };

/** What the user has asked to import. */
export interface Selection {
  readonly vms: readonly PlacedVm[];
  readonly networks: readonly { readonly host: string; readonly wiring: Wiring }[];
  /** What has no form in a stack file, and belongs to no VM. */
  readonly leftovers: readonly string[];
}

export interface ImportPlan {
  /** What to add under the stack file's `config`. */
  readonly additions: Config;
  readonly machines: readonly { readonly name: string; readonly vm: PlacedVm; readonly leftovers: readonly string[] }[];
  readonly networks: ReadonlyMap<string, Wiring>;
  /** The entries that must now name the network that was the stack's only one. */
  readonly pinned: readonly string[];
  readonly skipped: readonly { readonly vm: PlacedVm; readonly reason: string }[];
}

/** The entries for a selection. A VM whose entry the stack's rules would refuse is skipped, with their reason. */
export function planImport(source: StackSource, selection: Selection): ImportPlan {
  const stack = readStack(source);
  const refused = new Map<PlacedVm, string>();
  for (;;) {
    const plan = draft(stack, source, selection, refused);
    try {
      readStack({ ...source, config: withAdditions(source.config, plan.additions) });
      return plan;
    } catch (error) {
      if (!(error instanceof StackMistakes)) throw error;
      const before = refused.size;
      for (const { path, problem } of error.mistakes) {
        const [, name, key] = /^keelson:machines\.([\w-]+)\.?(\w*)/.exec(path) ?? [];
        const vm = plan.machines.find((machine) => machine.name === name)?.vm;
        if (vm) refused.set(vm, `a stack cannot have its ${key || "entry"}: ${problem}`);
      }
      if (refused.size === before) throw new StackMistakes(error.mistakes, "the stack as the import would leave it");
    }
  }
}

function draft(stack: Stack, source: StackSource, selection: Selection, refused: Map<PlacedVm, string>): ImportPlan {
  const judged = selection.vms.map((vm) => ({ vm, reason: refused.get(vm) ?? reasonToSkip(stack, vm.host, vm) }));
  const entries = new Entries(takenIn(stack, source));
  const machines = entries
    .addMachines(
      judged.flatMap(({ vm, reason }) => (!reason && vm.hardware ? { ...vm, hardware: vm.hardware, vm } : [])),
    )
    .map(({ name, vm, leftovers }) => ({ name, vm, leftovers: [...vm.leftovers, ...leftovers] }));
  for (const { host, wiring } of selection.networks) entries.network(host, wiring);

  const pinned = entries.networks.size > 0 ? entriesOnTheOnlyNetwork(stack, source) : [];
  const sections = {
    "keelson:networks": [...entries.networks].map(([name, wiring]) => [name, { mode: "existing", ...wiring }]),
    "keelson:machines": [...pinned.map((name) => [name, { networks: stack.declared.networks }]), ...entries.machines],
  };
  const filled = Object.entries(sections).filter(([, list]) => list.length > 0);
  return {
    additions: Object.fromEntries(filled.map(([key, list]) => [key, Object.fromEntries(list)])),
    machines,
    networks: entries.networks,
    pinned,
    skipped: judged.flatMap(({ vm, reason }) => (reason ? { vm, reason } : [])),
  };
}
