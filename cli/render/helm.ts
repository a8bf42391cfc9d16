import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { codeOf, UserError } from "../../core/errors";
import { parseDocuments } from "../../core/kubernetes/manifests";
import type { KubernetesObject } from "../../core/kubernetes/objects";
import type { ReleaseStep } from "../../core/kubernetes/workloads";
import { isRecord } from "../../core/objects";

const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;

/** The objects of a release, with its CRDs and hooks, as `helm template` gives them. No cluster is asked. */
export async function templateRelease(
  { name, namespace, values }: ReleaseStep,
  archive: Buffer,
  kubeVersion: string | undefined,
): Promise<KubernetesObject[]> {
  const folder = await mkdtemp(join(tmpdir(), "keelson-render-"));
  try {
    await writeFile(join(folder, "chart.tgz"), archive);
    await writeFile(join(folder, "values.json"), JSON.stringify(values));
    const args = [
      "template",
      name,
      "./chart.tgz",
      `--namespace=${namespace}`,
      "--values=values.json",
      "--include-crds",
      "--skip-tests",
    ];
    if (kubeVersion) args.push(`--kube-version=${kubeVersion}`);
    const options = {
      cwd: folder,
      env: { ...process.env, KUBECONFIG: devNull },
      timeout: TIMEOUT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
    };
    const { stdout } = await promisify(execFile)("helm", args, options).catch((error: Error & { stderr?: string }) => {
      if (codeOf(error) === "ENOENT") throw new UserError("rendering a chart needs `helm` on PATH (`up` does not).");
      throw new UserError(error.stderr?.trim() || "helm gave no answer in time.");
    });
    return parseDocuments(stdout).flatMap(objectsIn);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Unlike a manifest of ours, a chart's hook may have a `generateName` and no name. */
function objectsIn(document: unknown): KubernetesObject[] {
  if (!isRecord(document)) return [];
  if (Array.isArray(document.items)) return document.items.flatMap(objectsIn);
  return document.apiVersion && isRecord(document.metadata) ? [document as KubernetesObject] : [];
}
