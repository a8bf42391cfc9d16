import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { scratch } from "../lab/support";
import { exampleConfig } from "../support/stacks";
import { installedPackage } from "./installed";
import { medians, timed } from "./measure";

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
  const run = () => timed(() => execFileSync(process.execPath, [keelson, "check", file]));
  const { ours } = await medians(21, { ours: run });
  return [{ work: "keelson check of 50 machines", value: ours.elapsed, unit: " s" }];
}
