import { markOf } from "../../core/libvirt/mark";
import type { OwnerMark } from "../../core/owner-mark";
import { type Element, parseXml, textAt } from "../../core/xml";
import { fieldOf, type Group, lines, type Virsh } from "./virsh";

export interface Network {
  readonly name: string;
  readonly uuid: string;
  readonly active: boolean;
  readonly autostart: boolean;
  readonly mark: OwnerMark | undefined;
  readonly definition: Element;
}

/** Every network on the host, whoever owns it; or only the one with this name. */
export async function allNetworks(virsh: Virsh, only?: string): Promise<Network[]> {
  const names = lines(await virsh.run(["net-list", "--all", "--name"])).filter((name) => name === (only ?? name));
  const answers = await virsh.query(
    ...names.flatMap((name) => [
      ["net-dumpxml", "--inactive", "--network", name],
      ["net-info", "--network", name],
    ]),
  );
  return names.map((name, index) => {
    const [definition, info] = [parseXml(answers[2 * index] ?? ""), answers[2 * index + 1]];
    const [active, autostart] = [fieldOf(info, "Active") === "yes", fieldOf(info, "Autostart") === "yes"];
    return { name, uuid: textAt(definition, "uuid") ?? "", active, autostart, mark: markOf(definition), definition };
  });
}

export function removalOfNetwork({ uuid, active }: Network): Group[] {
  return [{ commands: active ? [["net-destroy", uuid]] : [] }, { commands: [["net-undefine", uuid]] }];
}
