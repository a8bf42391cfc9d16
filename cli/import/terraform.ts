/** Matches a Terraform state with what the hosts have. The hosts say what each VM is like now. */
import { UserError } from "../../core/errors";
import type { FoundHost } from "../../core/import/found";
import { resourcesToForget } from "../../core/import/terraform-forget";
import type { TerraformResource } from "../../core/import/terraform-state";
import type { HypervisorKind } from "../../core/names";
import { sameValue } from "../../core/objects";
import type { PlacedVm, Selection } from "./plan";

export type SurveyedHost = FoundHost & { readonly name: string; readonly kind: HypervisorKind };

export interface Handover {
  readonly forget: readonly TerraformResource[];
  readonly keep: readonly { readonly address: string; readonly reason: string }[];
}

type Matcher = (wanted: NonNullable<TerraformResource["vm"]>, vms: readonly PlacedVm[]) => PlacedVm[];

const MATCHERS: Record<HypervisorKind, Matcher> = {
  // Two host entries may be one server.
  kvm: ({ id }, vms) => vms.filter((vm) => vm.id === id).slice(0, 1),
  // A VM gets another number each time that it is registered, so that only tells namesakes apart.
  esxi({ name, id }, vms) {
    const named = vms.filter(({ vmName }) => vmName === name);
    const exact = named.filter((vm) => vm.id === id);
    return exact.length > 0 ? exact : named;
  },
};

export class StateOnHosts {
  private readonly vms = new Map<TerraformResource, PlacedVm>();

  constructor(
    private readonly resources: readonly TerraformResource[],
    private readonly hosts: readonly SurveyedHost[],
  ) {
    for (const resource of resources) {
      const [vm, ...others] = resource.vm ? MATCHERS[resource.kind](resource.vm, this.vmsOf(resource.kind)) : [];
      const rival = others.find(({ host }) => host !== vm?.host);
      if (vm && rival) {
        throw new UserError(
          `Both ${vm.host} and ${rival.host} have a VM that may be ${resource.address}. ` +
            "Name the host: keelson import HOST --from-terraform STATE",
        );
      }
      if (vm) this.vms.set(resource, vm);
    }
  }

  get selection(): Selection {
    const networks = this.hosts.flatMap(({ name: host, networks }) =>
      networks
        .filter((wiring) => this.resources.some((resource) => sameValue(resource.wiring, wiring)))
        .map((wiring) => ({ host, wiring })),
    );
    const vms = new Map([...this.vms.values()].map((vm) => [`${vm.host} ${vm.id}`, vm]));
    return { vms: [...vms.values()], networks, leftovers: [] };
  }

  /** `selected` has the networks that are now in the stack file, whether or not a machine is on them. */
  handover(isKeelsons: (vm: PlacedVm) => boolean, selected: Selection): Handover {
    const vms = [...this.vms].filter(([, vm]) => isKeelsons(vm));
    const networks = this.resources.filter((each) =>
      selected.networks.some(({ wiring }) => sameValue(each.wiring, wiring)),
    );
    const needs = vms.flatMap(([, vm]) => vm.needs);
    const forget = resourcesToForget(this.resources, [...vms.map(([resource]) => resource), ...networks], needs);
    const going = new Set(forget);
    const kept = this.resources.filter((resource) => !going.has(resource));
    return { forget, keep: kept.map((resource) => ({ address: resource.address, reason: this.whyKept(resource) })) };
  }

  private whyKept(resource: TerraformResource): string {
    if (!resource.vm) return "no imported machine needs it";
    if (this.vms.has(resource)) return "it was not imported";
    const searched = this.hosts.filter(({ kind }) => kind === resource.kind).map(({ name }) => name);
    return searched.length > 0 ? `it is not on ${searched.join(" or ")}` : `no ${resource.kind} host was searched`;
  }

  private vmsOf(kind: HypervisorKind): PlacedVm[] {
    return this.hosts.flatMap((host) => (host.kind === kind ? host.vms.map((vm) => ({ ...vm, host: host.name })) : []));
  }
}
