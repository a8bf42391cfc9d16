import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { codeOf, InvalidValue } from "../../core/errors";
import { type KubeconfigFiles, readContext, standaloneKubeconfig } from "../../core/kubernetes/kubeconfig";
import { locate, readText } from "../files";

/** Whether the setting is a kubeconfig itself, rather than a path. */
export function isKubeconfigText(setting: string): boolean {
  return /^\s*\{|\n/.test(setting);
}

/** One context of the user's kubeconfig as a kubeconfig of its own, so that no other context reaches the state. */
export function resolveKubeconfig(root: string, setting: string, context: string | undefined): string {
  const inline = isKubeconfigText(setting);
  const folder = inline ? root : dirname(locate(root, setting));
  const files: KubeconfigFiles = {
    resolve: (path) => resolve(folder, path),
    read(path) {
      try {
        return readFileSync(resolve(folder, path));
      } catch (error) {
        throw new InvalidValue(`names ${path}, which cannot be read (${codeOf(error)})`, "Correct the kubeconfig.");
      }
    },
  };
  return standaloneKubeconfig(readContext(inline ? setting : readText(root, setting), context), files);
}
