import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { scratch } from "../lab/support";
import { exampleConfig } from "../support/stacks";
import { installedPackage } from "./installed";
import { medians, ratio, timed } from "./measure";

/** examples/kvm-k0s.yaml with 49 workers, each written out. */
export async function check() {
  const config = exampleConfig("kvm-k0s");
  const { controller, worker } = config["keelson:machines"];
  const workers = Array.from({ length: 49 }, (_, index) => [
    `worker-${index}`,
    { ...worker, networks: [{ name: "lan", address: `192.0.2.${21 + index}/24` }] },
  ]);
  config["keelson:machines"] = { controller, ...Object.fromEntries(workers) };
  config["keelson:clusters"].home.workers = workers.map(([name]) => name);
  const file = join(scratch("stack"), "Pulumi.dev.yaml");
  writeFileSync(file, stringify({ config }));

  const keelson = join(await installedPackage(), "bin", "keelson");
  const node = (...args: string[]) => timed(() => execFileSync(process.execPath, args));
  const { ours, bare } = await medians(21, { ours: () => node(keelson, "check", file), bare: () => node("-e", "0") });
  return [ratio("keelson check of 50 machines against node -e 0", ours, bare, 5)];
}
