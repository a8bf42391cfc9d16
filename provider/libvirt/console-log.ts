import { stripVTControlCharacters } from "node:util";
import { machineVolumes } from "../../core/libvirt/volumes";
import type { Context } from "../plugin/context";
import type { KvmPlan } from "./inspect-domain";
import { Pool } from "./pool";
import { ignoreRefusal, Virsh } from "./virsh";

/** What a guest has printed on its serial console since the VM started. Empty for an adopted VM, which has no log. */
export async function consoleLog(context: Context, plan: KvmPlan): Promise<string> {
  const pool = await Pool.find(context, plan.placement.folder);
  const log = machineVolumes(plan.mark.deployment, plan.hostname).console;
  const download = pool?.on("vol-download", log, "--file", "/dev/stdout");
  const text = download && (await new Virsh(context).download([download]).catch(ignoreRefusal));
  return stripVTControlCharacters(text ?? "").replace(/[^\n\P{Cc}]/gu, "");
}
