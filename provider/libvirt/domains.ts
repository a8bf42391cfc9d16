import { type Element, parseXml, select, textAt } from "../../core/xml";
import { type Group, lines, relisting, type Virsh } from "./virsh";

export interface Domain {
  readonly name: string;
  readonly uuid: string;
  readonly active: boolean;
  /** As it runs, or if it does not, as it is defined. */
  readonly definition: Element;
}

/** Every domain on the host, whoever owns it. */
export function allDomains(virsh: Virsh): Promise<Domain[]> {
  return relisting(async () => {
    const uuids = lines(await virsh.run(["list", "--all", "--uuid"]));
    return (await virsh.query(...uuids.map((uuid) => ["dumpxml", uuid]))).map(parseXml).map(domainOf);
  });
}

function domainOf(definition: Element): Domain {
  const [name = "", uuid = ""] = [textAt(definition, "name"), textAt(definition, "uuid")];
  return { name, uuid, active: definition.hasAttribute("id"), definition };
}

export function usesPath({ definition }: Domain, path: string): boolean {
  const sources = Array.from(definition.getElementsByTagName("source"));
  const named = (volume: string | null): boolean => volume !== null && path.endsWith(`/${volume}`);
  return sources.some((source) => source.getAttribute("file") === path || named(source.getAttribute("volume")));
}

export function usesNetwork({ definition }: Domain, network: string): boolean {
  return select(definition, "devices/interface/source").some((source) => source.getAttribute("network") === network);
}

/** Takes the firmware's variables and any saved state along, and never a disk. */
export function removalOf({ uuid, active }: Pick<Domain, "uuid" | "active">): Group[] {
  const undefine = ["undefine", uuid, "--nvram", "--managed-save", "--snapshots-metadata", "--checkpoints-metadata"];
  return [{ commands: active ? [["destroy", uuid]] : [] }, { commands: [undefine] }];
}
