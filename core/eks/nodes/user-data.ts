/** What a node reads at its first boot. EKS merges its own settings into this, except for an image of the user's own. */
import { addressOf, offsetAddress } from "../../addresses";
import { type MimePart, writeMime } from "../../cloud-init/mime";
import { readUserData } from "../../cloud-init/user-data";
import { InvalidValue } from "../../errors";
import { stableJson } from "../../objects";
import { bottlerocketNames, withKubernetesSettings } from "./bottlerocket";
import type { KubeletSettings, OsFamily } from "./options";

/** EC2's limit, before base64. */
export const MAX_USER_DATA_BYTES = 16 * 1024;

const NODE_CONFIG = "application/node.eks.aws";

/** What an image of the user's own must be told, to join. */
export interface ClusterToJoin {
  readonly name: string;
  readonly endpoint: string;
  readonly certificateAuthority: string;
  readonly serviceCidr: string;
}

export interface BootSettings {
  readonly family: OsFamily;
  readonly kubelet?: KubeletSettings;
  readonly userData?: string;
  /** The limit on pods, unless `kubelet` or `userData` sets one. */
  readonly maxPods?: number;
  readonly cluster?: ClusterToJoin;
}

/** Nothing if there is nothing to say. Throws `InvalidValue` for a text that the node could not use. */
export function renderUserData({
  family,
  userData = "",
  maxPods,
  cluster,
  ...given
}: BootSettings): string | undefined {
  checkSize(userData);
  const text = userData.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const kubelet = JSON.parse(stableJson({ ...given.kubelet, maxPods: given.kubelet?.maxPods ?? maxPods }));
  if (!text.trim() && !cluster && Object.keys(kubelet).length === 0) return undefined;
  return checkSize(RENDERERS[family](text, kubelet, cluster));
}

const RENDERERS: Record<OsFamily, (text: string, kubelet: KubeletSettings, cluster?: ClusterToJoin) => string> = {
  // The user's parts come last, since a later NodeConfig wins.
  al2023: (text, kubelet, cluster) => writeMime([...nodeConfig(kubelet, cluster), ...partsOf(text)]),
  bottlerocket: (text, kubelet, cluster) =>
    withKubernetesSettings(text, {
      ...(cluster && {
        "cluster-name": cluster.name,
        "api-server": cluster.endpoint,
        "cluster-certificate": cluster.certificateAuthority,
        "cluster-dns-ip": offsetAddress(addressOf(cluster.serviceCidr), 10),
      }),
      ...bottlerocketNames(kubelet),
    }),
  other: (text) => text,
};

type Part = Pick<MimePart, "type" | "headers" | "body">;

function nodeConfig(kubelet: KubeletSettings, cluster: ClusterToJoin | undefined): Part[] {
  const spec = {
    ...(cluster && {
      cluster: {
        name: cluster.name,
        apiServerEndpoint: cluster.endpoint,
        certificateAuthority: cluster.certificateAuthority,
        cidr: cluster.serviceCidr,
      },
    }),
    ...(Object.keys(kubelet).length > 0 && { kubelet: { config: kubelet } }),
  };
  if (Object.keys(spec).length === 0) return [];
  // JSON is YAML too, and its bytes do not depend on a library's version, which could otherwise replace every node.
  const body = `---\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: ${stableJson(spec)}\n`;
  return [{ type: NODE_CONFIG, headers: {}, body: Buffer.from(body) }];
}

function partsOf(text: string): Part[] {
  if (!text.trim()) return [];
  const isNodeConfig = !/^\s*(#!|Content-Type:|MIME-Version:)/i.test(text) && /^kind: *["']?NodeConfig\b/m.test(text);
  return isNodeConfig ? [{ type: NODE_CONFIG, headers: {}, body: Buffer.from(text) }] : readUserData(text);
}

function checkSize(text: string): string {
  if (Buffer.byteLength(text) <= MAX_USER_DATA_BYTES) return text;
  throw new InvalidValue("more than the 16 KiB that EC2 takes", "Have a short script download the rest.");
}
