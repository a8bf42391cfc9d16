import { UserError } from "../../core/errors";
import { type Element, parseXml } from "../../core/xml";
import { lines, Virsh } from "../../provider/libvirt/virsh";
import type { Context } from "../../provider/plugin/context";
import type { DeployedVm } from "../deployed/machines";

/** The definition of a machine's VM as it runs now. Throws if it does not run. */
export async function runningDomain(context: Context, { uuid, vmName, power }: DeployedVm): Promise<Element> {
  const virsh = new Virsh(context);
  const repair = "Run: keelson up --refresh";
  if (!lines(await virsh.run(["list", "--all", "--uuid"])).includes(uuid)) {
    throw new UserError(`${context.config.name} no longer has its VM ${vmName}. ${repair}`);
  }
  const domain = parseXml(await virsh.run(["dumpxml", uuid]));
  if (domain.hasAttribute("id")) return domain;
  throw new UserError(`it is off. ${power === "off" ? 'Set power: "on", and run keelson up.' : repair}`);
}
