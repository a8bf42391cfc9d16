import { contains } from "../addresses";
import { principalOf, samePrincipal } from "./arns";
import { permissionSetRolePattern } from "./names";

/** Who may reach the API server. The private endpoint is always on. */
export interface EndpointAccess {
  /** Internet addresses admitted to the public endpoint. With none, there is no public endpoint. */
  readonly publicCidrs: readonly string[];
  /** Addresses in or behind the VPC, other than nodes, admitted to the private endpoint. */
  readonly privateCidrs: readonly string[];
}

/** The computer that runs Pulumi. */
export interface Deployer {
  readonly localAddresses: readonly string[];
  /** Its address as the internet sees it. */
  readonly publicAddress?: string;
  /** Why `publicAddress` could not be found. */
  readonly failure?: string;
}

/** How an API server answered the deployer. */
export interface Probe {
  readonly outcome: "admitted" | "refused" | "unreachable";
}

const OTHER_WAYS =
  "Or split the stack: set manageKubernetes: false here, and install the add-ons from a stack that runs inside the " +
  "VPC (docs/eks.md, Access). If a proxy or NAT that this check cannot see leads there, set endpoint.preflight: false.";

/**
 * Why the deployer could not reach the API server, if so.
 *
 * @param vpcExists A VPC that this run creates has no peering or VPN yet, so nothing outside it has a private route.
 */
export function shutOutReason(endpoint: EndpointAccess, deployer: Deployer, vpcExists: boolean): string | undefined {
  const { publicCidrs, privateCidrs } = endpoint;
  const { publicAddress, localAddresses, failure } = deployer;
  if (vpcExists && localAddresses.some((address) => admits(privateCidrs, address))) return undefined;
  if (publicCidrs.length === 0) {
    const cause = vpcExists
      ? `none of this computer's addresses (${localAddresses.join(", ")}) is in endpoint.privateCidrs. Add its network there`
      : "its VPC is new, so this computer has no route to it. Add endpoint.publicCidrs until it has";
    return `has only a private endpoint, and ${cause}. ${OTHER_WAYS}`;
  }
  if (failure !== undefined) {
    return `admits only ${publicCidrs.join(", ")}, and this computer's public address could not be found: ${failure}. Set KEELSON_ADDRESS_URL to a service that answers with it, or set endpoint.preflight: false.`;
  }
  if (publicAddress === undefined || admits(publicCidrs, publicAddress)) return undefined;
  return `would shut this computer out: its address ${publicAddress} is not in endpoint.publicCidrs (${publicCidrs.join(", ")}). Add ${publicAddress}/32 there. ${OTHER_WAYS}`;
}

export interface Administrators {
  readonly principals: readonly string[];
  readonly permissionSets: readonly string[];
}

/** Why the API server would not take orders from the caller, if so. */
export function notAdminReason(callerArn: string, admins: Administrators): string | undefined {
  const principal = principalOf(callerArn);
  const name = principal.split("/").at(-1) ?? "";
  if (admins.principals.some((admin) => samePrincipal(admin, principal))) return undefined;
  if (admins.permissionSets.some((set) => new RegExp(permissionSetRolePattern(set)).test(name))) return undefined;
  return `would not let ${principal} in: it is neither the cluster's creator nor in admins. Add it to admins, with its path if it has one; the same update grants the access and then uses it.`;
}

function admits(cidrs: readonly string[], address: string): boolean {
  return cidrs.some((cidr) => contains(cidr, address));
}
