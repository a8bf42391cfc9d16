import { addressOf, isRoutable } from "../core/addresses";
import { UserError } from "../core/errors";
import { digestOf } from "../core/names";
import { script } from "../core/quoting";
import type { ExistingMachineInputs, ExistingMachineOutputs } from "../core/resources/existing";
import type { Context } from "./plugin/context";
import type { ResourceType } from "./plugin/resource";

/** Interfaces that container networks make. Their addresses come and go, and say nothing about the machine. */
const CONTAINER_DEVICE = /^(kube-|cni|cali|tunl|vxlan|flannel|cilium|docker|veth|dummy|br-[0-9a-f]{12})/;
const DESCRIBE = `PATH=$PATH:/usr/sbin:/sbin
echo "id $(cat /etc/machine-id 2>/dev/null)"; echo "connection $SSH_CONNECTION"
ip -o address show scope global primary 2>/dev/null | sed 's/^/address /'`;

/** A machine that already runs. Keelson only looks at it, and a delete forgets it. */
export const existingMachine: ResourceType<ExistingMachineInputs, ExistingMachineOutputs> = {
  outputs: { address: "plain", addresses: "plain", incarnation: "plain" },
  preview({ news }, olds) {
    const same = olds && olds.destination === news.destination && olds.givenAddress === news.givenAddress;
    return same && olds.generation === news.generation ? olds : { address: same ? olds.address : news.givenAddress };
  },
  create: describe,
  read: describe,
  update: (inputs, _olds, context) => describe(inputs, context),
  delete: async () => undefined,
};

function describe(
  { givenAddress, generation }: ExistingMachineInputs,
  context: Context,
): Promise<ExistingMachineOutputs> {
  return context.step("log in", async () => {
    const lines = (await context.host.output(script(DESCRIBE))).split("\n").map((line) => line.trim().split(/\s+/));
    const wordsOf = (fact: string): string[][] =>
      lines.filter(([first]) => first === fact).map((words) => words.slice(1));
    // Addresses in a subnet that the interface already has, such as a cluster's virtual one, are not "primary".
    const held = wordsOf("address")
      .filter(([, device = "", , , ...flags]) => !CONTAINER_DEVICE.test(device) && !flags.includes("temporary"))
      .map(([, , , cidr = ""]) => addressOf(cidr));
    const address = givenAddress ?? [wordsOf("connection")[0]?.[2] ?? "", ...held].find(isRoutable);
    if (!address) throw new UserError("it has no address that other machines could use. Give one as `address`");
    const addresses = [...new Set([address, ...held.filter(isRoutable)])];
    return { address, addresses, incarnation: digestOf(wordsOf("id"), generation).slice(0, 16) };
  });
}
