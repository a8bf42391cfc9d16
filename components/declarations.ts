import { DECLARE, type Declaration, mergeDeclarations } from "../core/erasing";
import { messageOf } from "../core/errors";
import { invokePlugin } from "./resource";
import * as pulumi from "./sdk";

type Sent = pulumi.Output<pulumi.Resource[]>;

/**
 * Tells the erasing gate of each host what the program wants kept, since a delete sees only the state. Every gate
 * hears all of it, as the state may have a machine on another host than the program does.
 */
export class Declarations {
  private readonly parts: Partial<Declaration>[] = [];
  private readonly gates = new Set<pulumi.ProviderResource>();
  private readonly calls = new Map<pulumi.ProviderResource, Sent>();

  /** All that is declared in one tick goes in one call. Put the result in `dependsOn` to wait for this provider's. */
  add(provider: pulumi.ProviderResource, part: Partial<Declaration> = {}): Sent {
    this.parts.push(part);
    for (const gate of this.gates.add(provider)) this.callTo(gate);
    return this.callTo(provider);
  }

  private callTo(gate: pulumi.ProviderResource): Sent {
    const call = this.calls.get(gate) ?? pulumi.output(Promise.resolve().then(() => this.send(gate)));
    this.calls.set(gate, call);
    return call;
  }

  private async send(gate: pulumi.ProviderResource): Promise<pulumi.Resource[]> {
    this.calls.delete(gate);
    await invokePlugin(DECLARE, mergeDeclarations(this.parts), gate).catch((error: unknown) =>
      pulumi.log.warn(`The plugin was not told what to keep, so it erases no data disk: ${messageOf(error)}`, gate),
    );
    return [];
  }
}
