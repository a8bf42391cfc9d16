import assert from "node:assert/strict";
import { blankImage, blankStack } from "../lab/support/kvm";
import { installedProject, operate } from "./installed";
import { medians, ratio, timed } from "./measure";
import { withRack } from "./rack";

const COUNT = 50;

/** Keelson starts from an empty host and state. The script finds its pool and base image there. */
export const create = () =>
  withRack(async (rack) => {
    const [image, project] = [await blankImage(), await installedProject({ on: rack.network.laptop })];
    project.configure(blankStack(rack.server, image, { vm: { count: COUNT } }));
    await rack.prepareByHand(image);
    const once = async (make: () => Promise<unknown>, remove: () => Promise<unknown>) => {
      const taken = await timed(make);
      assert.equal((await rack.server.virsh("list", "--name")).trim().split("\n").length, COUNT);
      await remove();
      return taken;
    };
    const { ours, byHand } = await medians(3, {
      ours: () => once(operate.bind(null, project, "up"), operate.bind(null, project, "destroy")),
      byHand: () => once(rack.byHand.bind(rack, COUNT, 64, 1), rack.removeByHand.bind(rack)),
    });
    return [ratio(`${COUNT} machines against a virsh script`, ours, byHand, 1.2)];
  });
