import { UserError } from "../core/errors";
import { lazy } from "../core/lazy";
import { own } from "../core/objects";
import type { AnyResourceType } from "./plugin/lifecycle";
import type { PluginFunction } from "./plugin/resource";

type Entry = readonly [module: string, exportName: string];

/** Type token to implementation. Modules load on first use, so a stack pays only for the kinds that it has. */
export const RESOURCE_TYPES: Readonly<Record<string, Entry>> = {
  "keelson:index:DeploymentIdentity": ["./deployment", "deploymentIdentity"],
  "keelson:eks:Teardown": ["./aws/teardown", "teardown"],
  "keelson:kubernetes:Admission": ["./kubernetes/admission", "admission"],
  "keelson:kubernetes:ClusterIdentity": ["./kubernetes/identity", "clusterIdentity"],
  "keelson:kubernetes:Namespace": ["./kubernetes/namespace", "namespace"],
  "keelson:kubernetes:ReleaseClaim": ["./kubernetes/release-claim", "releaseClaim"],
  "keelson:index:Inventory": ["./inventory", "inventory"],
  "keelson:existing:Server": ["./existing", "existingMachine"],
  "keelson:k0s:Identity": ["./k0s/identity", "k0sIdentity"],
  "keelson:k0s:Membership": ["./k0s/membership", "k0sMembership"],
  "keelson:k0s:Node": ["./k0s/node", "k0sNode"],
  "keelson:k0s:Rollout": ["./k0s/rollout", "k0sRollout"],
  "keelson:k0s:Credentials": ["./k0s/credentials", "k0sCredentials"],
  "keelson:k0s:Readiness": ["./k0s/readiness", "k0sReadiness"],
  "keelson:kvm:Pool": ["./libvirt/pool-resource", "poolResource"],
  "keelson:kvm:BaseImage": ["./libvirt/base-image", "baseImage"],
  "keelson:kvm:VirtualNetwork": ["./libvirt/network", "virtualNetwork"],
  "keelson:kvm:DataDisk": ["./libvirt/data-disk", "dataDisk"],
  "keelson:kvm:Domain": ["./libvirt/driver", "domain"],
  "keelson:esxi:Server": ["./esxi/server", "server"],
  "keelson:esxi:BaseImage": ["./esxi/image", "baseImage"],
  "keelson:esxi:VirtualSwitch": ["./esxi/vswitch", "virtualSwitch"],
  "keelson:esxi:PortGroup": ["./esxi/port-group", "portGroup"],
  "keelson:esxi:DataDisk": ["./esxi/data-disk", "dataDisk"],
  "keelson:esxi:VirtualMachine": ["./esxi/driver", "virtualMachine"],
};

export const FUNCTIONS: Readonly<Record<string, Entry>> = {
  "keelson:eks:locateDeployer": ["./aws/locate-deployer", "locateDeployer"],
  "keelson:eks:probeCluster": ["./aws/probe-cluster", "probeCluster"],
  "keelson:index:declare": ["./erasing/gate", "noteDeclaration"],
  "keelson:index:fetchChart": ["./charts/fetch", "fetchChart"],
  "keelson:kubernetes:confirmRelease": ["./kubernetes/release-recovery", "confirmRelease"],
  "keelson:kubernetes:lookAtWait": ["./kubernetes/watch", "lookAtWait"],
  "keelson:kubernetes:prepareRelease": ["./kubernetes/release-recovery", "prepareRelease"],
  "keelson:index:pinImage": ["./images/pin", "pinImage"],
  "keelson:k0s:pinRelease": ["./k0s/files", "pinK0s"],
  "keelson:index:resolveLogin": ["./ssh/resolve-login", "resolveLogin"],
};

export function resourceType(token: string): AnyResourceType {
  return load(RESOURCE_TYPES, token);
}

export function pluginFunction(token: string): PluginFunction<object, object> {
  return load(FUNCTIONS, token);
}

function load<Export>(table: Readonly<Record<string, Entry>>, token: string): Export {
  const entry = own(table, token);
  if (!entry) throw new UserError(`This version of Keelson's plugin does not know ${token}. Upgrade Keelson.`);
  return lazy<Record<string, Export>>(__filename, entry[0])()[entry[1]] as Export;
}
