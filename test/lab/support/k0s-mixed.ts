import { join } from "node:path";
import { esxiWithContainers } from "./esxi-containers";
import { k0sStandIn } from "./k0s";
import { K0sLab } from "./k0s-lab";

export const MIXED_MEMBERS = ["a", "b", "c", "w1", "w2", "w3"];

/** The controllers a, b and c, and the workers w1 to w3. c, w2 and w3 are VMs on the ESXi host `esx`. */
export async function mixedCluster() {
  const existing = { a: "192.0.2.11", b: "192.0.2.12", w1: "192.0.2.21" };
  const plugins = { command: join(__dirname, "../command") };
  const members = { controllers: ["a", "b"], workers: ["w1"] };
  const lab = await K0sLab.start(await k0sStandIn("v1.36.3+k0s.2"), existing, members, { plugins });
  const { esxi, login } = await esxiWithContainers(lab, "192.0.2.5");
  esxi.addVm("debian12-base");
  const vm = (last: number) => ({ host: "esx", networks: [{ name: "lan", address: `192.0.2.${last}/24` }] });
  lab.project.edit((config) => {
    config["keelson:access"] = { sshKeys: [lab.network.publicKey] };
    config["keelson:hosts"] = { esx: { kind: "esxi", address: "192.0.2.5", datastore: "datastore1", ...login } };
    config["keelson:images"] = { base: { vm: "debian12-base" } };
    config["keelson:networks"] = { lan: { mode: "existing", portGroup: "VM Network", gateway: "192.0.2.1" } };
    const run = [{ name: "note", command: "echo first >>steps" }];
    Object.assign(config["keelson:machines"], { c: vm(13), w2: vm(22), w3: { ...vm(23), run } });
    config["keelson:clusters"].home.controllers.push("c");
    config["keelson:clusters"].home.workers.push("w2", "w3");
  });
  await lab.upAndConnect();
  await lab.history();
  return { lab, esxi };
}

/** The names of the nodes that take no pods. */
export async function cordonedIn(lab: K0sLab) {
  return Object.entries(await lab.nodes()).flatMap(([name, { spec }]) => (spec.unschedulable ? name : []));
}
