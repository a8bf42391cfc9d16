import { UserError } from "../errors";
import type { InventoryCluster } from "../resources/inventory";

/** A machine's place in a k0s cluster. */
export interface Membership {
  readonly cluster: string;
  /** All of the cluster's controllers, if the machine is one of them. */
  readonly controllers?: readonly string[];
}

export function membershipOf(
  machine: string,
  clusters: Readonly<Record<string, Pick<InventoryCluster, "controllers" | "workers">>>,
): Membership | undefined {
  for (const [cluster, { controllers, workers }] of Object.entries(clusters)) {
    if (controllers.includes(machine)) return { cluster, controllers };
    if (workers.includes(machine)) return { cluster };
  }
  return undefined;
}

/** `controllersThen` is how many its cluster had when the snapshot was taken, if it was one of them. */
export function refuseRevertOfController(machine: string, member: Membership | undefined, controllersThen = 0): void {
  const count = member?.controllers?.length ?? 0;
  if (member && count > 1) {
    throw new UserError(
      `${machine} is one of ${count} controllers of ${member.cluster}, so it is not reverted. Its etcd would forget ` +
        "writes that it has confirmed to the others, which can corrupt the cluster's data. To replace this " +
        "controller, raise its generation. To take the whole cluster back, use keelson restore.",
    );
  }
  if (controllersThen > 1) {
    throw new UserError(
      `${machine} was one of ${controllersThen} controllers when the snapshot was taken, so it is not reverted. ` +
        "Its etcd would wait for members that have left. To take the cluster back, use keelson restore.",
    );
  }
}

/** What a revert means for the machine's cluster. */
export function effectOnCluster({ cluster, controllers }: Membership): string {
  const effect = controllers
    ? `It is the only controller of ${cluster}, so every Kubernetes object goes back with it.`
    : `It is a worker of ${cluster}, and is not drained first.`;
  return `${effect} If the cluster has changed since, run: keelson up --refresh`;
}
