import { exampleConfig } from "./stacks";

/** examples/kvm-k0s.yaml with the groups `control` and `work`, and short names for its parts. */
export function k0sConfig(controllers = 3, workers = 2) {
  const config = exampleConfig("kvm-k0s");
  const group = (count: number, host: string, address: string) => ({
    count,
    host,
    networks: [{ name: "lan", address }],
  });
  const machines: any = {
    control: group(controllers, "left", "192.0.2.11/24"),
    work: group(workers, "right", "192.0.2.21/24"),
  };
  config["keelson:machines"] = machines;
  const home = Object.assign(config["keelson:clusters"].home, { controllers: ["control"], workers: ["work"] });
  return { config, machines, home, hosts: config["keelson:hosts"], networks: config["keelson:networks"] };
}

export type K0sConfig = ReturnType<typeof k0sConfig>;
