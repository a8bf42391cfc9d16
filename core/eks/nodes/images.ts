/** Which image a node group runs. */
import { InvalidValue } from "../../errors";
import type { OsFamily, OwnImage } from "./options";

export type Accelerator = "nvidia" | "neuron";

/** On the nodes that need a device plugin from Keelson. Its value is the accelerator. */
export const DEVICE_PLUGIN_LABEL = "keelson/device-plugin";

/** On the nodes that have a public address. */
export const PUBLIC_LABEL = "keelson/public";

export interface NodeImage<Id = string> {
  readonly family: OsFamily;
  /** Set for an image of the user's own. */
  readonly image?: Id;
  readonly rootDevice?: string;
}

export function parseOsName(os: string): string {
  if (/^(al2023|bottlerocket|ami-([0-9a-f]{8}|[0-9a-f]{17}))$/.test(os)) return os;
  const fix = "Write al2023, bottlerocket, or the id of your own image, such as ami-0123456789abcdef0.";
  throw new InvalidValue("not a system that Keelson knows", fix);
}

export function imageOf<Id>(
  os: string | (Omit<OwnImage, "image"> & { readonly image: Id }) = "al2023",
): NodeImage<Id | string> {
  if (typeof os !== "string") return { ...os, family: os.family ?? "al2023" };
  return os === "al2023" || os === "bottlerocket" ? { family: os } : { family: "al2023", image: os };
}

/** The G and P families have NVIDIA's cards, except g4ad, which has AMD's. */
export function acceleratorOf(instanceType: string): Accelerator | undefined {
  if (/^(inf|trn)\d/.test(instanceType)) return "neuron";
  return /^(?!g4ad)(g|gr|p)\d/.test(instanceType) ? "nvidia" : undefined;
}

/** Nothing unless every type has the same kind, since a group has one image. */
export function sharedAccelerator(instanceTypes: readonly string[] = []): Accelerator | undefined {
  const [kind, ...others] = new Set(instanceTypes.map(acceleratorOf));
  return others.length === 0 ? kind : undefined;
}

/** Bottlerocket's usual image has the Neuron driver. */
export function amiTypeOf(
  { family }: NodeImage<unknown>,
  arch: "amd64" | "arm64",
  accelerator: Accelerator | undefined,
): string {
  const processor = arch === "arm64" ? "ARM_64" : "x86_64";
  if (family === "bottlerocket") return `BOTTLEROCKET_${processor}${accelerator === "nvidia" ? "_NVIDIA" : ""}`;
  return `AL2023_${processor}_${accelerator?.toUpperCase() ?? "STANDARD"}`;
}

/** Bottlerocket's NVIDIA image runs a device plugin of its own. */
export function devicePluginFor(
  { family }: NodeImage<unknown>,
  accelerator: Accelerator | undefined,
): Accelerator | undefined {
  return family === "bottlerocket" && accelerator === "nvidia" ? undefined : accelerator;
}

/** Prefixes and IPv6 pods need the Nitro system, which these older families lack, bare metal aside. */
export function isNitro(instanceType: string): boolean {
  return !/^(t[12]|m[1-4]|c[134]|r[34]|i[23]|d2|h1|x1e?|f1|g[23]s?|p[23])\.(?!metal)/.test(instanceType);
}

/** With prefixes, addresses limit only the smallest sizes. Kubernetes recommends 110 for the rest. */
export function maxPodsWithPrefixes(instanceTypes: readonly string[]): number {
  const limit = (type: string): number =>
    /\.(nano|micro)$/.test(type) ? 34 : /^[^t].*\.medium$/.test(type) ? 98 : 110;
  return Math.min(110, ...instanceTypes.map(limit));
}
