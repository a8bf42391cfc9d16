import { KEELSON_POOL_LABEL } from "../../core/eks/names";
import { ignoreStatus, type KubernetesClient, type Metadata } from "../kubernetes/client";

interface Listed {
  readonly metadata: Metadata & { readonly namespace?: string; readonly finalizers?: readonly string[] };
  readonly spec?: { readonly type?: string; readonly replicas?: number };
  readonly status?: { readonly replicas?: number };
}

interface Kind {
  readonly api: string;
  readonly plural: string;
}

/** Does one pass of its work, and names what is still there. */
export type Sweep = (client: KubernetesClient) => Promise<string[]>;

const kind = (api: string, plural: string): Kind => ({ api, plural });
const ARGO_CD_CONTROLLERS =
  "app.kubernetes.io/name in (argocd-application-controller,argocd-applicationset-controller)";

/** Argo CD would put back whatever is deleted below. */
export const stopArgoCd: Sweep = async (client) => {
  const running: string[] = [];
  for (const workloads of [kind("/apis/apps/v1", "statefulsets"), kind("/apis/apps/v1", "deployments")]) {
    for (const object of await list(client, workloads, ARGO_CD_CONTROLLERS)) {
      if (object.spec?.replicas) await client.merge(pathOf(workloads, object), { spec: { replicas: 0 } });
      if (object.status?.replicas) running.push(labelOf(workloads, object));
    }
  }
  return running;
};

/** With Argo CD stopped, its finalizers would hold its namespace for ever. */
export const releaseApplications: Sweep = async (client) => {
  for (const plural of ["applications", "applicationsets", "appprojects"]) {
    const objects = kind("/apis/argoproj.io/v1alpha1", plural);
    for (const object of (await list(client, objects)).filter(({ metadata }) => metadata.finalizers?.length)) {
      await client.merge(pathOf(objects, object), { metadata: { finalizers: null } }).catch(ignoreStatus(404));
    }
  }
  return [];
};

/** Each of these keeps a finalizer until its load balancer is gone from AWS. */
export const deleteLoadBalancers: Sweep = async (client) => {
  const heldForAws = ({ metadata }: Listed): boolean =>
    /\.(k8s\.aws|eks\.amazonaws\.com)\//.test(metadata.finalizers?.join() ?? "");
  return [
    ...(await remove(client, kind("/apis/networking.k8s.io/v1", "ingresses"), heldForAws)),
    ...(await remove(client, kind("/apis/gateway.networking.k8s.io/v1", "gateways"), heldForAws)),
    ...(await remove(client, kind("/api/v1", "services"), ({ spec }) => spec?.type === "LoadBalancer")),
  ];
};

/** The stack's own pools go later, after the add-ons that run on them, and those of Auto Mode go with the cluster. */
export const deleteOtherNodePools: Sweep = (client) =>
  remove(
    client,
    kind("/apis/karpenter.sh/v1", "nodepools"),
    ({ metadata: { labels } }) => !labels?.[KEELSON_POOL_LABEL] && labels?.["app.kubernetes.io/managed-by"] !== "eks",
  );

async function remove(client: KubernetesClient, objects: Kind, chosen: (object: Listed) => boolean): Promise<string[]> {
  const found = (await list(client, objects)).filter(chosen);
  for (const object of found.filter(({ metadata }) => !metadata.deletionTimestamp)) {
    // In the foreground, a NodePool stays until its instances are gone.
    await client
      .request("DELETE", pathOf(objects, object), { propagationPolicy: "Foreground" })
      .catch(ignoreStatus(404));
  }
  return found.map((object) => labelOf(objects, object));
}

async function list(client: KubernetesClient, { api, plural }: Kind, labelSelector = ""): Promise<Listed[]> {
  return (
    (await client.get<{ items: Listed[] }>(`${api}/${plural}?${new URLSearchParams({ labelSelector })}`))?.items ?? []
  );
}

function pathOf({ api, plural }: Kind, { metadata: { namespace, name } }: Listed): string {
  return [api, ...(namespace ? ["namespaces", namespace] : []), plural, name].join("/");
}

function labelOf({ plural }: Kind, { metadata: { namespace, name } }: Listed): string {
  return [plural, namespace, name].filter(Boolean).join("/");
}
