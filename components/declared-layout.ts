import { setImmediate as nextTurn } from "node:timers/promises";
import { UserError } from "../core/errors";
import type { Layout } from "../core/layout";
import { inventoryOf } from "../core/layout-inventory";
import { ProgramReport, type Report } from "../core/mistakes";
import { INVENTORY, type InventoryInputs } from "../core/resources/inventory";
import { checkLayout } from "../core/rules";
import { enforce } from "./enforce";
import {
  declareResource,
  type DeepInput,
  dependingOn,
  type InputsOf,
  isPlain,
  plainPartOf,
  resolved,
  withFormerName,
} from "./resource";
import * as pulumi from "./sdk";

type Lists = { [List in keyof Layout]: Layout[List][number][] };

export interface LayoutOwner {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly provider: pulumi.ProviderResource;
  /** A stack file's reader has run the rules already. */
  readonly checked: boolean;
}

/** All that a program declares on one deployment. Machines and clusters wait until it has been judged as a whole. */
export class DeclaredLayout {
  /** Every entry, without its `Output`s. */
  private readonly declared: Lists = { hosts: [], machines: [], clusters: [] };
  /** The entries whose every value is known, for the rules. */
  private readonly known: Lists = { hosts: [], machines: [], clusters: [] };
  private readonly report = new ProgramReport();
  private judgement: Promise<Layout> | undefined;
  private inventoryTaken = false;
  private inventory: pulumi.Resource | undefined;

  constructor(private readonly owner: LayoutOwner) {}

  /**
   * Gives what the entry's resources must wait for. An entry with an `Output` is judged once that is known, and holds
   * back no other, since the `Output` may be another machine's.
   */
  add<List extends keyof Layout>(
    list: List,
    entry: InputsOf<Layout[List][number]>,
    checkValues?: (known: Layout[List][number], report: Report) => void,
  ): pulumi.Input<pulumi.Resource[]> {
    type Entry = Layout[List][number];
    const judge = async (known: Entry): Promise<pulumi.Resource[]> => {
      if (!this.checked) checkValues?.(known, this.report);
      this.known[list].push(known);
      return this.guards();
    };
    if (this.inventoryTaken && list === "clusters") {
      const problem = "declared after an `await` that follows the first machine, so nothing guards its quorum";
      this.report.warning([`cluster ${entry.name}`], undefined, problem, "Do every `await` before the first machine.");
    }
    const given = entry as DeepInput<Entry>;
    this.declared[list].push(plainPartOf<Entry>(given));
    if (list === "machines") this.inventory ??= this.declareInventory();
    if (isPlain<Entry>(given)) return judge(given);
    const known = resolved<Entry>(given);
    return known.apply(async (values) => {
      if (await pulumi.isSecret(known)) this.report.concealAll();
      return judge(values);
    });
  }

  /** What to wait for in order to come after the rules, and after the inventory, which refuses a harmful change. */
  async guards(): Promise<pulumi.Resource[]> {
    await this.judged();
    return this.inventory ? [this.inventory] : [];
  }

  /** The options of a machine or cluster, so that a run which is refused leaves no trace of it in the state. */
  guarded(options: pulumi.ComponentResourceOptions, renamedFrom: string | undefined): pulumi.ComponentResourceOptions {
    return dependingOn(withFormerName(options, renamedFrom), this.guards());
  }

  /** The layout, once the program has paused and the rules have passed it. */
  judged(): Promise<Layout> {
    return (this.judgement ??= nextTurn().then(() => {
      this.judgement = undefined;
      this.inventoryTaken = this.inventory !== undefined;
      // A cluster that the program never reached would leave its machines unprotected.
      if (pulumi.log.hasErrors()) throw new UserError("The program has failed, so no more machines are changed.");
      // The rules across entries need each single value to be well formed.
      if (!this.checked)
        enforce((report) => report.mistakes.length > 0 || checkLayout(this.known, report), this.report);
      return this.declared;
    }));
  }

  get checked(): boolean {
    return this.owner.checked;
  }

  /** The machines whose every value is known so far. */
  get machines(): Layout["machines"] {
    return this.known.machines;
  }

  private declareInventory(): pulumi.Resource {
    const { name, parent, provider } = this.owner;
    const { machines, clusters, lost, maintenance, moves, restoring } = pulumi.output(this.judged().then(inventoryOf));
    const inputs = { machines, clusters, lost, maintenance, moves, restoring } as InputsOf<InventoryInputs>;
    return declareResource<InventoryInputs, object>(
      { type: INVENTORY, name, inputs, outputs: [] },
      { parent, provider, dependsOn: this.judged().then<pulumi.Resource[]>(() => []), protect: false },
    );
  }
}
