import { join } from "node:path";
import { blankImage, blankStack } from "../lab/support/kvm";
import { installedProject, operate } from "./installed";
import { withRack } from "./rack";

/** Counts at a relay that delays SSH. Machines are made one after another, so that none hides behind another's wait. */
export const latency = () =>
  withRack(async ({ network, server }) => {
    const [image, project] = [await blankImage(), await installedProject({ on: network.laptop })];
    const link = network.gateway.start([process.execPath, join(__dirname, "slow-link.js"), server.address, "22", "50"]);
    await link.waitFor(/ready/);
    const uri = `qemu+ssh://ops@${network.gateway.address}:2222/system`;
    const hosts = { rack: { kind: "kvm", uri, hostKey: server.hostKey } };

    /** The round trips of each connection that `up` made. */
    async function create(count: number, parallel: number) {
      project.configure({ ...blankStack(server, image, { vm: { count } }), "keelson:hosts": hosts });
      link.output = "";
      await operate(project, "up", `--parallel=${parallel}`);
      await link.waitFor(/round trips/);
      const connections = [...link.output.matchAll(/round trips: (\d+)/g)].map(([, trips]) => Number(trips));
      await operate(project, "destroy");
      return connections;
    }
    const total = (connections: number[]) => connections.reduce((sum, trips) => sum + trips);
    const [one, eleven, together] = [total(await create(1, 1)), total(await create(11, 1)), await create(11, 64)];
    return [
      { work: "SSH handshakes for 11 machines on a host", value: together.length, unit: "", limit: 1 },
      { work: "round trips for each further machine", value: (eleven - one) / 10, unit: "", limit: 6 },
      { work: "round trips from an empty host to its first machine", value: one, unit: "" },
    ];
  });
