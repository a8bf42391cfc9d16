import { k0sStandIn, LabNetwork, Server } from "../lab/support";
import { installedProject, operate } from "./installed";
import { medians, ratio, timed } from "./measure";

/** Containers join the stand-in's cluster as `ssh:` machines. Each comes into the stack with the same `up`. */
export async function workers() {
  const network = await LabNetwork.create();
  try {
    const names = Array.from({ length: 10 }, (_, index) => `w${index}`);
    const servers = await Promise.all(
      ["boss", ...names].map((name, index) => Server.start(network, { name, address: `192.0.2.${20 + index}` })),
    );
    const project = await installedProject({ on: network.laptop });
    const { path: binary } = await k0sStandIn("v1.36.3+k0s.2");
    const deploy = (count: number) => {
      const home = { kind: "k0s", binary, controllers: ["boss"], controllersRunWorkloads: false, wait: false };
      project.configure({
        "keelson:machines": Object.fromEntries(servers.slice(0, count + 1).map(({ name, ssh }) => [name, { ssh }])),
        "keelson:clusters": { home: { ...home, workers: names.slice(0, count) } },
      });
      return operate(project, "up");
    };
    const add = (count: number) => () => deploy(0).then(() => timed(() => deploy(count)));
    const { one, ten } = await medians(3, { one: add(1), ten: add(10) });
    return [ratio("adding 10 k0s workers against adding one", ten, one, 2)];
  } finally {
    await network.stop();
  }
}
