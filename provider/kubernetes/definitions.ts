import { readFile } from "node:fs/promises";
import type { ReleaseClaimInputs } from "../../core/resources/kubernetes";
import { definitionsIn, unpack } from "../charts/archive";
import type { Context } from "../plugin/context";
import type { Metadata } from "./client";
import { clientOf } from "./cluster";

const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const RELEASE_NAME = "meta.helm.sh/release-name";

/** Helm installs the CRDs of a `crds/` folder that are absent, and never touches them again. This upgrades the rest. */
export async function upgradeDefinitions({ chart, adopt }: ReleaseClaimInputs, context: Context): Promise<void> {
  const definitions = definitionsIn(await unpack(await readFile(chart), chart));
  if (definitions.length === 0) return;
  const client = clientOf(context);
  const installed = new Map((await client.list(DEFINITIONS)).map((metadata) => [metadata.name, metadata]));
  for (const definition of definitions) {
    const { name, labels, annotations } = definition.metadata;
    const found = installed.get(name);
    // One that is a template of some release, such as a chart of CRDs alone, is upgraded with that release.
    if (!found || found.annotations?.[RELEASE_NAME]) continue;
    if (adopt || cameFromUs(found)) {
      // Unlike an apply, a merge bears with the stray fields that Helm bore with, and keeps an injected CA.
      const patch = { metadata: { labels: labels ?? {}, annotations: annotations ?? {} }, spec: definition.spec };
      await context.step(`upgrade the CRD ${name}`, () => client.merge(`${DEFINITIONS}/${name}`, patch));
    } else {
      context.warn(`The CRD ${name} was installed by someone else and stays as it is. \`adopt: true\` upgrades it.`);
    }
  }
}

/** Helm signs what it creates with the name of the program that it runs in. */
function cameFromUs({ managedFields = [] }: Metadata): boolean {
  return managedFields.some(({ manager }) => manager === "keelson" || manager.startsWith("pulumi-resource-kubernetes"));
}
