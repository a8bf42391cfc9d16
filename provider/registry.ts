import { UserError } from "../core/errors";
import { lazy } from "../core/lazy";
import { own } from "../core/objects";
import { DECLARE } from "../core/erasing";
import { FETCH_CHART } from "../core/resources/charts";
import { DEPLOYMENT } from "../core/resources/deployment";
import { LOCATE_DEPLOYER, PROBE_CLUSTER, SWEEPER, TEARDOWN } from "../core/resources/eks";
import * as eksChecks from "../core/resources/eks-checks";
import * as esxi from "../core/resources/esxi";
import { EXISTING_MACHINE } from "../core/resources/existing";
import { PIN_IMAGE } from "../core/resources/image";
import { INVENTORY } from "../core/resources/inventory";
import * as k0s from "../core/resources/k0s";
import { K0S_BACKUP_SCHEDULE } from "../core/resources/k0s-backups";
import { K0S_NODE_NEED } from "../core/resources/k0s-need";
import * as kubernetes from "../core/resources/kubernetes";
import * as kvm from "../core/resources/kvm";
import { RELAY_LOGIN } from "../core/resources/login";
import { ESXI_DATASTORE, KVM_NAMED_POOL } from "../core/resources/pools";
import type { AnyResourceType } from "./plugin/lifecycle";
import { mindingMaintenance } from "./plugin/maintenance";
import type { PluginFunction, ResourceType } from "./plugin/resource";

type Loaders<Export> = Readonly<Record<string, () => Export>>;

/** Type token to implementation. Modules load on first use, so a stack pays only for the kinds that it has. */
export const RESOURCE_TYPES: Loaders<Pick<ResourceType<never, object>, "outputs" | "delete">> = {
  [DEPLOYMENT]: () => load<typeof import("./deployment")>("./deployment").deploymentIdentity,
  [TEARDOWN]: () => load<typeof import("./aws/teardown")>("./aws/teardown").teardown,
  [eksChecks.ADOPTION]: () => load<typeof import("./aws/adoption")>("./aws/adoption").adoption,
  [SWEEPER]: () => load<typeof import("./aws/sweeper")>("./aws/sweeper").sweeper,
  [kubernetes.ADMISSION]: () => load<typeof import("./kubernetes/admission")>("./kubernetes/admission").admission,
  [kubernetes.CLUSTER_IDENTITY]: () =>
    load<typeof import("./kubernetes/identity")>("./kubernetes/identity").clusterIdentity,
  [kubernetes.NAMESPACE]: () => load<typeof import("./kubernetes/namespace")>("./kubernetes/namespace").namespace,
  [kubernetes.RELEASE_CLAIM]: () =>
    load<typeof import("./kubernetes/release-claim")>("./kubernetes/release-claim").releaseClaim,
  [kubernetes.RELEASE_RECEIPT]: () =>
    load<typeof import("./kubernetes/release-receipt")>("./kubernetes/release-receipt").releaseReceipt,
  [INVENTORY]: () => load<typeof import("./inventory")>("./inventory").inventory,
  [EXISTING_MACHINE]: () => load<typeof import("./existing")>("./existing").existingMachine,
  [k0s.K0S_IDENTITY]: () => load<typeof import("./k0s/identity")>("./k0s/identity").k0sIdentity,
  [k0s.K0S_MEMBERSHIP]: () => load<typeof import("./k0s/membership")>("./k0s/membership").k0sMembership,
  [k0s.K0S_NODE]: () => load<typeof import("./k0s/node")>("./k0s/node").k0sNode,
  [k0s.K0S_ROLLOUT]: () => load<typeof import("./k0s/rollout")>("./k0s/rollout").k0sRollout,
  [K0S_NODE_NEED]: () => load<typeof import("./k0s/node-need")>("./k0s/node-need").k0sNodeNeed,
  [K0S_BACKUP_SCHEDULE]: () => load<typeof import("./k0s/backup-schedule")>("./k0s/backup-schedule").k0sBackupSchedule,
  [k0s.K0S_CREDENTIALS]: () => load<typeof import("./k0s/credentials")>("./k0s/credentials").k0sCredentials,
  [k0s.K0S_READINESS]: () => load<typeof import("./k0s/readiness")>("./k0s/readiness").k0sReadiness,
  [kvm.KVM_POOL]: () => load<typeof import("./libvirt/pool-resource")>("./libvirt/pool-resource").poolResource,
  [KVM_NAMED_POOL]: () => load<typeof import("./libvirt/named-pool")>("./libvirt/named-pool").namedPool,
  [kvm.KVM_BASE_IMAGE]: () => load<typeof import("./libvirt/base-image")>("./libvirt/base-image").baseImage,
  [kvm.KVM_NETWORK]: () => load<typeof import("./libvirt/network")>("./libvirt/network").virtualNetwork,
  [kvm.KVM_DATA_DISK]: () => load<typeof import("./libvirt/data-disk")>("./libvirt/data-disk").dataDisk,
  [kvm.KVM_DOMAIN]: () => load<typeof import("./libvirt/driver")>("./libvirt/driver").domain,
  [esxi.ESXI_HOST]: () => load<typeof import("./esxi/server")>("./esxi/server").server,
  [ESXI_DATASTORE]: () => load<typeof import("./esxi/named-datastore")>("./esxi/named-datastore").namedDatastore,
  [esxi.ESXI_IMAGE]: () => load<typeof import("./esxi/image")>("./esxi/image").baseImage,
  [esxi.ESXI_SWITCH]: () => load<typeof import("./esxi/vswitch")>("./esxi/vswitch").virtualSwitch,
  [esxi.ESXI_PORT_GROUP]: () => load<typeof import("./esxi/port-group")>("./esxi/port-group").portGroup,
  [esxi.ESXI_DISK]: () => load<typeof import("./esxi/data-disk")>("./esxi/data-disk").dataDisk,
  [esxi.ESXI_VM]: () => load<typeof import("./esxi/driver")>("./esxi/driver").virtualMachine,
};

export const FUNCTIONS: Loaders<PluginFunction<never, object>> = {
  [LOCATE_DEPLOYER]: () => load<typeof import("./aws/locate-deployer")>("./aws/locate-deployer").locateDeployer,
  [PROBE_CLUSTER]: () => load<typeof import("./aws/probe-cluster")>("./aws/probe-cluster").probeCluster,
  [eksChecks.READ_SECRETS_KEY]: () => load<typeof import("./aws/adoption")>("./aws/adoption").readSecretsKey,
  [eksChecks.READ_INSIGHTS]: () => load<typeof import("./aws/upgrade-checks")>("./aws/upgrade-checks").readInsights,
  [eksChecks.LIST_ADDON_VERSIONS]: () =>
    load<typeof import("./aws/upgrade-checks")>("./aws/upgrade-checks").listAddonVersions,
  [eksChecks.LIST_FARGATE_PODS]: () =>
    load<typeof import("./aws/upgrade-checks")>("./aws/upgrade-checks").listFargatePods,
  [DECLARE]: () => load<typeof import("./erasing/gate")>("./erasing/gate").noteDeclaration,
  [FETCH_CHART]: () => load<typeof import("./charts/fetch")>("./charts/fetch").fetchChart,
  [kubernetes.LOOK_AT_WAIT]: () => load<typeof import("./kubernetes/watch")>("./kubernetes/watch").lookAtWait,
  [kubernetes.INSPECT_RELEASE]: () =>
    load<typeof import("./kubernetes/release-recovery")>("./kubernetes/release-recovery").inspectRelease,
  [PIN_IMAGE]: () => load<typeof import("./images/pin")>("./images/pin").pinImage,
  [k0s.PIN_K0S]: () => load<typeof import("./k0s/files")>("./k0s/files").pinK0s,
  [RELAY_LOGIN]: () => load<typeof import("./ssh/step-relay")>("./ssh/step-relay").relayLogin,
};

export function resourceType(token: string): AnyResourceType {
  return mindingMaintenance(token, implementationOf(RESOURCE_TYPES, token) as AnyResourceType);
}

export function pluginFunction(token: string): PluginFunction<object, object> {
  return implementationOf(FUNCTIONS, token) as PluginFunction<object, object>;
}

function implementationOf<Export>(loaders: Loaders<Export>, token: string): Export {
  const loader = own(loaders, token);
  if (!loader) throw new UserError(`This version of Keelson's plugin does not know ${token}. Upgrade Keelson.`);
  return loader();
}

function load<Module>(id: string): Module {
  return lazy<Module>(__filename, id)();
}
