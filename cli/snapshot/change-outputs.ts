import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SECRET, SIGNATURE } from "../../core/engine-markers";
import { UserError } from "../../core/errors";
import { isRecord } from "../../core/objects";
import type { MachineOutputs } from "../../core/resources/machine";
import type { StateResource } from "../engine/state";
import type { Workspace } from "../engine/workspace";

interface Export {
  readonly deployment: { readonly resources: readonly StateResource[]; readonly pending_operations?: unknown[] };
}

type Machine = Pick<MachineOutputs, "nonce" | "vmName">;

/** Changes some outputs of a machine in the state. */
export async function changeOutputs(workspace: Workspace, machine: Machine, outputs: object): Promise<void> {
  const file = join(workspace.folder, `state-${process.pid}.json`);
  writeFileSync(file, withOutputs(await workspace.query("stack", "export"), machine, outputs), { mode: 0o600 });
  await workspace.query("stack", "import", "--file", file).finally(() => rmSync(file));
}

/** An export with these outputs. A secret stays one: Pulumi encrypts its plain text on import. */
export function withOutputs(json: string, { nonce, vmName }: Machine, outputs: object): string {
  const exported = JSON.parse(json) as Export;
  const { resources, pending_operations: pending = [] } = exported.deployment;
  // An import would forget them.
  if (pending.length > 0) throw new UserError("A run of this stack is under way, or was killed. Run keelson up first.");
  const stored = resources.find((each) => each.outputs?.nonce === nonce && "guest" in each.outputs)?.outputs;
  if (!stored) throw new UserError(`The VM ${vmName} has left the state.`);
  for (const [key, value] of Object.entries(outputs)) {
    const old = stored[key];
    const isSecret = value !== undefined && isRecord(old) && old[SIGNATURE] === SECRET;
    Object.assign(stored, { [key]: isSecret ? { [SIGNATURE]: SECRET, plaintext: JSON.stringify(value) } : value });
  }
  return JSON.stringify(exported);
}
