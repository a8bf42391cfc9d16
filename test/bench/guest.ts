import { eventually, guestImage } from "../lab/support";
import { blankStack } from "../lab/support/kvm";
import { installedProject, operate } from "./installed";
import { medians, ratio, timed } from "./measure";
import { withRack } from "./rack";

const UNKNOWN_HOST = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oBatchMode=yes"];

/** Both find the base image on the host, and wait until a login shows that cloud-init has finished. */
export const guest = () =>
  withRack(async (rack) => {
    const [image, project] = [await guestImage(), await installedProject({ on: rack.network.laptop })];
    const keeper = { power: "off", disk: "10GiB" };
    const networks = [{ name: "lan", address: "192.0.2.40/24" }];
    const deploy = (machines: object) => {
      project.configure(blankStack(rack.server, image, { keeper, ...machines }));
      return operate(project, "up");
    };
    await Promise.all([deploy({}), rack.prepareByHand(image)]);

    const { ours, byHand } = await medians(3, {
      async ours() {
        const taken = await timed(() => deploy({ one: { memory: "1GiB", disk: "10GiB", wait: true, networks } }));
        await deploy({});
        return taken;
      },
      async byHand() {
        const finished = "until [ -e /run/cloud-init/result.json ]; do sleep 1; done; echo yes";
        const logIn = () => rack.network.laptop.run(["ssh", ...UNKNOWN_HOST, "ops@192.0.2.151", finished]);
        const taken = await timed(() => rack.byHand(1, 1024, 10).then(() => eventually("a login", logIn, 600)));
        await rack.removeByHand();
        return taken;
      },
    });
    return [ratio("one guest, to SSH, against the same by hand", ours, byHand, 1.1)];
  });
