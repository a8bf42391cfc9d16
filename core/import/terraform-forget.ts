import { shellWord } from "../quoting";
import type { TerraformResource } from "./terraform-state";

/**
 * What Terraform must forget: the VMs that are Keelson's now, and all that they need. A base volume, pool or network
 * that it kept would be destroyed from under them. `needs` is what the hosts say that they need.
 */
export function resourcesToForget(
  all: readonly TerraformResource[],
  handedOver: readonly TerraformResource[],
  needs: readonly string[],
): TerraformResource[] {
  const providers = new Map<string, TerraformResource[]>();
  for (const resource of all) {
    for (const thing of resource.provides) providers.set(thing, [...(providers.get(thing) ?? []), resource]);
  }
  const providersOf = (things: readonly string[]): TerraformResource[] =>
    things.flatMap((thing) => providers.get(thing) ?? []);
  const going = new Set([...handedOver, ...providersOf(needs)]);
  for (const resource of going) for (const needed of providersOf(resource.needs)) going.add(needed);
  return all.filter((resource) => going.has(resource));
}

/** One command, so that the state is locked and backed up once. */
export function forgetCommand(resources: readonly TerraformResource[]): string {
  // eslint-disable-next-line no-restricted-syntax -- It is only printed, and deletes nothing.
  return ["terraform state rm", ...resources.map(({ address }) => shellWord(address))].join(" \\\n    ");
}
