import { isAbsolute } from "node:path";
import { mapLeaves } from "../../core/objects";
import { looksLikeKey } from "../../core/ssh-keys";
import { isNodeUserDataPath } from "../eks/user-data";
import { isKubeconfigText } from "../resolve/kubeconfig";
import { INLINE_USER_DATA } from "../resolve/machines";

const always = (): boolean => true;
/** ssh's own tokens, such as %d for the home folder, can make a path absolute. */
const isKeyPath = (text: string): boolean => !text.startsWith("%") && !looksLikeKey(text);
const isNotPem = (text: string): boolean => !text.includes("-----BEGIN");
const isUserDataPath = (text: string): boolean => !INLINE_USER_DATA.test(text);

/** Every key that can name a file on this computer, and whether a text there does. `*` is any name or index. */
export const LOCAL_PATHS: Readonly<Record<string, (text: string) => boolean>> = {
  "access.sshKeys.*": (text) => !looksLikeKey(text),
  "hosts.*.privateKeyFile": isKeyPath,
  "images.*.file": always,
  "machines.*.privateKeyFile": isKeyPath,
  "machines.*.userData": isUserDataPath,
  "machines.*.instances.*.privateKeyFile": isKeyPath,
  "machines.*.instances.*.userData": isUserDataPath,
  "clusters.*.binary": always,
  "clusters.*.binary.*": always,
  "clusters.*.imageBundle": always,
  "clusters.*.imageBundle.*": always,
  "clusters.*.nodes.*.files.*.source": always,
  "clusters.*.nodeGroups.*.userData": isNodeUserDataPath,
  "clusters.*.registries.*.ca": isNotPem,
  "clusters.*.registries.*.clientCertificate": isNotPem,
  "clusters.*.registries.*.clientKey": isNotPem,
  "clusters.*.kubeconfig": (text) => !isKubeconfigText(text),
  "clusters.*.addons.*.valuesFiles.*": always,
  "clusters.*.charts.*.valuesFiles.*": always,
  "clusters.*.charts.*.path": always,
  "clusters.*.manifests.*.files.*": always,
  "clusters.*.repositories.*.caFile": always,
};

const PATTERNS = Object.entries(LOCAL_PATHS).map(([keys, isPath]) => ({ keys: keys.split("."), isPath }));

/** Changes each relative path in a stack's sections. */
export function mapRelativePaths<Sections>(sections: Sections, change: (path: string) => string): Sections {
  return mapLeaves(sections, (leaf, at) => {
    // `binary: { secret: name }` has the shape of a path for each architecture.
    if (typeof leaf !== "string" || ["secret", "secure"].includes(String(at.at(-1)))) return leaf;
    const pattern = PATTERNS.find(
      ({ keys }) => keys.length === at.length && keys.every((key, index) => key === "*" || key === at[index]),
    );
    const path = leaf.trim();
    return pattern?.isPath(leaf) && path && !isAbsolute(path) && !/^~(\/|$)/.test(path) ? change(path) : leaf;
  });
}
