import { UserError } from "../../core/errors";
import { helperDomain, helperOf, helperSnapshot } from "../../core/libvirt/snapshot-xml";
import { isRecord, parseJson } from "../../core/objects";
import { createXml, formatXml } from "../../core/xml";
import type { Context } from "../plugin/context";
import type { SeenDomain } from "./inspect-domain";
import type { KvmDisk } from "./snapshot-survey";
import { runUnbroken, type Step } from "./unbroken";
import { type Command, Virsh } from "./virsh";

interface BlockDevice {
  readonly qdev?: string;
  readonly inserted?: { readonly "node-name": string };
}

/** libvirt has no call for a snapshot inside a running VM's disks that leaves out its memory, so QEMU itself is asked. */
export function monitorCommand({ uuid }: SeenDomain, execute: string, args: object = {}): Command {
  return ["qemu-monitor-command", uuid, "--cmd", JSON.stringify({ execute, arguments: args })];
}

/** virsh succeeds even if QEMU refuses, so the reply counts. */
export function monitorReply(output: string): unknown {
  const reply = parseJson(output);
  if (isRecord(reply) && "return" in reply) return reply.return;
  throw new UserError(`QEMU answered: ${isRecord(reply) && isRecord(reply.error) ? String(reply.error.desc) : output}`);
}

/** What the running QEMU calls each of these disks. */
export async function nodesOf(context: Context, seen: SeenDomain, disks: readonly KvmDisk[]): Promise<string[]> {
  const devices = monitorReply(await new Virsh(context).run(monitorCommand(seen, "query-block"))) as BlockDevice[];
  return disks.map(({ alias = "", path }) => {
    const node = devices.find(({ qdev }) => qdev?.split("/").includes(alias))?.inserted?.["node-name"];
    if (node === undefined) throw new UserError(`QEMU does not have ${path} open`);
    return node;
  });
}

export function undefineHelper({ uuid }: SeenDomain): Command {
  return ["undefine", helperOf(uuid).uuid, "--snapshots-metadata"];
}

/** Runs a snapshot command of virsh on disks that nothing has open. `isTaken` says that they hold the snapshot. */
export async function onClosedDisks(
  context: Context,
  seen: SeenDomain,
  { disks, tag, isTaken }: { disks: readonly KvmDisk[]; tag: string; isTaken: boolean },
  verb: string,
): Promise<void> {
  const helper = helperOf(seen.uuid);
  const define = { command: ["define", "/dev/stdin"], xml: formatXml(createXml(helperDomain(seen.definition, disks))) };
  const describe: Step = {
    command: ["snapshot-create", helper.uuid, "/dev/stdin", "--redefine"],
    xml: formatXml(createXml(helperSnapshot(seen.definition, disks, tag))),
  };
  await runUnbroken(context, {
    steps: [define, ...(isTaken ? [describe] : []), { command: [verb, helper.uuid, tag] }],
    last: undefineHelper(seen),
    ifLastFails: `The next snapshot command removes the VM ${helper.name}.`,
  });
}
