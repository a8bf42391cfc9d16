import { ExistingCluster } from "../../components/kubernetes/existing-cluster";
import * as pulumi from "../../components/sdk";
import { UserError } from "../../core/errors";
import { lazy } from "../../core/lazy";
import { own } from "../../core/objects";
import { isExistingEks } from "../eks/workloads";
import { resolveKubeconfig } from "../resolve/kubeconfig";
import type { ExistingClusterSpec } from "../schema/existing";
import type { ComposedCluster, Composition } from "./composition";

const eks = lazy<typeof import("../eks/compose-existing")>(__filename, "../eks/compose-existing");
const NOT_EKS = { kubeconfig: undefined, outputs: undefined };

/** What another stack exports as `clusters.<name>`. */
interface ExportedCluster {
  readonly kubeconfig: string;
}

export function composeExisting(
  name: string,
  spec: ExistingClusterSpec,
  composition: Composition,
  options?: pulumi.ComponentResourceOptions,
): ComposedCluster {
  const { stack, deployment } = composition;
  const exported =
    spec.fromStack === undefined ? undefined : exportedCluster(name, spec.fromStack, spec.cluster ?? name);
  const { outputs, ...onAws } = isExistingEks(spec)
    ? eks().composeExistingEks(name, spec, exported, composition, options)
    : NOT_EKS;
  const kubeconfig =
    onAws.kubeconfig ?? exported?.kubeconfig ?? resolveKubeconfig(stack.root, spec.kubeconfig ?? "", spec.context);
  const aliases = spec.renamedFrom === undefined ? [] : [{ name: spec.renamedFrom }];
  const { access } = new ExistingCluster(
    name,
    { ...onAws, kubeconfig, deployment },
    { ...options, protect: spec.protect, aliases },
  );
  return { access, outputs };
}

function exportedCluster(name: string, stack: string, cluster: string): pulumi.Output<ExportedCluster> {
  const reference = new pulumi.StackReference(name, { name: stack });
  return reference.getOutput("clusters").apply((clusters: Record<string, Partial<ExportedCluster>> | undefined) => {
    const found = own(clusters ?? {}, cluster);
    if (typeof found?.kubeconfig === "string") return { ...found, kubeconfig: found.kubeconfig };
    throw new UserError(
      `${name}: the stack ${stack} exports no kubeconfig for a cluster named ${cluster}` +
        ` (it has: ${Object.keys(clusters ?? {}).join(", ") || "none"}).` +
        " Bring that stack up first, check `cluster`, and make sure that its secrets can be decrypted here.",
    );
  });
}
