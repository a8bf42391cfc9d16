import { K0sCluster } from "../../components/k0s/cluster";
import type { K0sMemberArgs } from "../../components/k0s/args";
import type { ComponentResourceOptions } from "../../components/sdk";
import { RESTORE_VARIABLE, type RestoreRequest } from "../../core/k0s/defaults";
import { required } from "../../core/objects";
import type { ResolvedMachine } from "../model";
import { backupSettingsOf, nodeFilesOf, nodeOptionsOf, resolveK0s } from "./resolve";
import type { K0sClusterSpec } from "./schema";
import type { ClusterComposition, ComposedCluster } from "../compose/composition";

export function composeK0sCluster(
  name: string,
  cluster: K0sClusterSpec,
  composition: ClusterComposition,
  options?: ComponentResourceOptions,
): ComposedCluster {
  const { stack, deployment, machines, seal } = composition;
  const { controllers, workers } = resolveK0s(stack, name, cluster);
  const member = (machine: ResolvedMachine): K0sMemberArgs => ({
    ...nodeOptionsOf(cluster, machine),
    machine: required(machines, machine.name),
    // Sealed here, since a secret in a file decides its mode.
    files: seal(nodeFilesOf(cluster, machine)),
  });
  const restore = JSON.parse(process.env[RESTORE_VARIABLE] || "null") as RestoreRequest | null;
  const args = {
    ...cluster,
    deployment,
    controllers: controllers.map(member),
    workers: workers.map(member),
    backups: backupSettingsOf(cluster),
    drainTimeoutSeconds: cluster.drainTimeout,
    readyTimeoutSeconds: cluster.readyTimeout,
    restore: restore?.cluster === name ? { path: restore.path, request: restore.request } : undefined,
  };
  return { access: new K0sCluster(name, args, options).access };
}
