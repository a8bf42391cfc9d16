import { createServer } from "node:net";
import { blankImage, blankStack } from "../lab/support/kvm";
import { installedProject } from "./installed";
import { timed } from "./measure";
import { withRack } from "./rack";

/** From one SIGINT to the process group, as a terminal sends it, to the engine's exit. */
export const interrupt = () =>
  withRack(async ({ network, server }) => {
    const silent = await network.host("silent", "192.0.2.8");
    await silent.listen(createServer((socket) => socket.on("error", () => {})).unref(), 22);
    const neverBoots = { wait: true, networks: [{ name: "lan", address: "192.0.2.40/24" }] };
    const stack = blankStack(server, await blankImage(), { one: neverBoots });

    async function stop(work: string, uri: string, waiting: RegExp) {
      const project = await installedProject({ on: network.laptop });
      project.configure({ ...stack, "keelson:hosts": { rack: { kind: "kvm", uri } } });
      const running = project.start("up");
      await running.waitFor(waiting);
      return { work, value: (await timed(() => running.kill("SIGINT"))).elapsed, unit: " s", limit: 5 };
    }
    return [
      await stop("Ctrl-C while a host is silent", "qemu+ssh://ops@192.0.2.8/system", /connect and identify/),
      await stop("Ctrl-C while a guest boots", server.uri, /wait for one to boot/),
    ];
  });
