import * as pulumi from "@pulumi/pulumi";
import { ExistingCluster } from "../../components/kubernetes/existing-cluster";
import { UserError } from "../../core/errors";
import { own } from "../../core/objects";
import { resolveKubeconfig } from "../resolve/kubeconfig";
import type { ExistingClusterSpec } from "../schema/existing";
import type { ComposedCluster, Composition } from "./composition";

/** What another stack exports as `clusters.<name>`. */
interface ExportedCluster {
  readonly kubeconfig: string;
}

export function composeExisting(
  name: string,
  spec: ExistingClusterSpec,
  { stack, deployment }: Composition,
): ComposedCluster {
  const kubeconfig =
    spec.fromStack === undefined
      ? resolveKubeconfig(stack.root, spec.kubeconfig ?? "", spec.context)
      : exportedCluster(name, spec.fromStack, spec.cluster ?? name).kubeconfig;
  const aliases = spec.renamedFrom === undefined ? [] : [{ name: spec.renamedFrom }];
  return { access: new ExistingCluster(name, { kubeconfig, deployment }, { protect: spec.protect, aliases }).access };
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
