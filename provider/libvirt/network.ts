import { randomBytes } from "node:crypto";
import { UserError } from "../../core/errors";
import { markOf, setMark } from "../../core/libvirt/mark";
import { networkXml } from "../../core/libvirt/network";
import { nameOnHost, stableUuid } from "../../core/names";
import { describeOwner } from "../../core/owner-mark";
import type { NetworkInputs, NetworkOutputs } from "../../core/resources/kvm";
import { formatXml } from "../../core/xml";
import type { Context } from "../plugin/context";
import type { Attempt } from "../plugin/resource";
import { allDomains, usesNetwork } from "./domains";
import { locked } from "./lock";
import { allNetworks, type Network, removalOfNetwork } from "./networks";
import { onPool } from "./pool-claim";
import { Virsh } from "./virsh";

const FIXED = { mode: "mode", subnet: "subnet", hostAddress: "gateway", mtu: "mtu" } as const;

/** A NAT or isolated network on one host. */
export const virtualNetwork = onPool<NetworkInputs, NetworkOutputs>({
  outputs: { networkName: "plain", uuid: "plain", nonce: "plain" },

  diff({ olds, changed, unknown }) {
    const keys = (Object.keys(FIXED) as (keyof typeof FIXED)[]).filter((key) => changed.has(key) && !unknown.has(key));
    // One that never came up has no guests to cut off, and its settings may be why.
    if (keys.length === 0 || olds.uuid === "") return {};
    throw new UserError(
      `${olds.name}: its ${keys.map((key) => FIXED[key]).join(" and ")} cannot change, as libvirt would cut its ` +
        "guests off. Add a network under a new name, move the machines to it, and remove this one.",
    );
  },

  preview: ({ news }, olds, context) =>
    olds ? { ...olds, uuid: olds.uuid || undefined } : { networkName: news.name && nameOnHost(context, news.name) },

  create: (inputs, attempt) => converge(inputs, attempt),
  update: (inputs, olds, attempt) => converge(inputs, attempt, olds),

  async read(olds, context) {
    const network = await context.step(`read the network ${olds.name}`, () => find(context, olds.networkName));
    if (network?.mark?.deployment !== olds.deploymentId) return "absent";
    return network.active && network.autostart ? {} : { ready: false };
  },

  delete: (olds, context) =>
    locked(context, () => context.step(`remove the network ${olds.name}`, () => remove(olds, context))),
});

async function find(context: Context, name: string): Promise<Network | undefined> {
  return (await allNetworks(new Virsh(context), name))[0];
}

function converge(
  inputs: NetworkInputs,
  attempt: Attempt<NetworkOutputs>,
  olds?: NetworkOutputs,
): Promise<NetworkOutputs> {
  const { project, stack } = attempt;
  const { name, deploymentId: deployment, adopt } = inputs;
  const networkName = olds?.networkName ?? nameOnHost(attempt, name);
  const mark = { project, stack, name, deployment, nonce: olds?.nonce ?? randomBytes(8).toString("hex") };

  const work = async (): Promise<NetworkOutputs> => {
    const found = await find(attempt, networkName);
    if (found && found.mark?.deployment !== deployment && !adopt) {
      throw new UserError(
        `a network named ${networkName} exists, and ${describeOwner(found.mark)}. It was left as it is. ` +
          "Give the network another name, or take it over with adopt: true.",
      );
    }
    const outputs = { networkName, uuid: found?.uuid ?? stableUuid("network", deployment, name), nonce: mark.nonce };
    const keep = found && (found.active || adopt === true);
    if (keep) setMark(found.definition, mark);

    attempt.checkpoint({ ...outputs, uuid: olds?.uuid ?? "" });
    await new Virsh(attempt).sequence([
      {
        commands: [["net-define", "/dev/stdin"]],
        xml: keep ? formatXml(found.definition) : networkXml(inputs, outputs, mark),
      },
      { commands: [["net-autostart", outputs.uuid], ...(found?.active ? [] : [["net-start", outputs.uuid]])] },
    ]);
    if (!found?.active) await warnOfUnplugged(attempt, networkName);
    return outputs;
  };
  return locked(attempt, () => attempt.step(`make the network ${name}`, work));
}

async function warnOfUnplugged(context: Context, networkName: string): Promise<void> {
  const guests = (await allDomains(new Virsh(context))).filter(
    (domain) => domain.active && usesNetwork(domain, networkName),
  );
  const names = guests.map(({ name }) => name).join(", ");
  if (names) context.warn(`the network had stopped under ${names}. Shut down and start each to plug it in again.`);
}

async function remove(olds: NetworkInputs & NetworkOutputs, context: Context): Promise<void> {
  const virsh = new Virsh(context);
  const network = await find(context, olds.networkName);
  if (network?.mark?.deployment !== olds.deploymentId || network.mark.nonce !== olds.nonce) return;
  const guests = (await allDomains(virsh)).filter((domain) => usesNetwork(domain, network.name));
  const strangers = guests.filter(({ definition }) => markOf(definition)?.deployment !== olds.deploymentId);
  if (strangers.length > 0) {
    throw new UserError(
      `it is used by ${strangers.map(({ name }) => name).join(", ")}, which this stack does not own.`,
    );
  }
  // Guests of ours are either leftovers, which the pool sweeps up with the network, or outlive a replacement.
  if (guests.length === 0) await virsh.sequence(removalOfNetwork(network));
}
