import * as z from "zod";
import { K0S_MEMBERSHIP } from "../../core/resources/k0s";
import { defineRule } from "../rule";

export const k0sControllersOdd = defineRule({
  name: "k0s-controllers-odd",
  description: "A k0s cluster has an odd number of controllers.",
  levels: { dev: "advisory", production: "mandatory" },
  settings: { minimum: z.int().min(1).default(1).describe("The fewest controllers.") },
  production: { minimum: 3 },

  check({ type, inputs }, { settings: { minimum }, report }) {
    if (type !== K0S_MEMBERSHIP) return;
    const controllers = inputs.get("controllers");
    const { length } = controllers.items();
    if (length < minimum) {
      report(controllers, `lists ${length}, fewer than ${minimum}`, `Add ${minimum - length} to \`controllers\`.`);
    } else if (length % 2 === 0) {
      const problem = `lists ${length}, which survive no more failures than ${length - 1}`;
      report(controllers, problem, `Use ${length - 1} or ${length + 1} controllers.`);
    }
  },
});

export const k0sControllersSpread = defineRule({
  name: "k0s-controllers-spread",
  description: "No host holds so many controllers that etcd would lose its quorum with it.",
  levels: { dev: "advisory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    if (type !== K0S_MEMBERSHIP) return;
    const controllers = inputs.get("controllers");
    // A machine that Keelson did not make names no host, and counts as one of its own.
    const hosts = controllers.items().map((member) => member.get("host").text());
    const most = Math.max(1, Math.floor((hosts.length - 1) / 2));
    for (const host of new Set(hosts)) {
      const { length } = hosts.filter((other) => other === host);
      if (host === undefined || length <= most) continue;
      const fix = `Move ${length - most} of them to other hosts, so that none has more than ${most}.`;
      report(controllers, `has ${length} of ${hosts.length} on the host ${host}`, fix);
    }
  },
});
