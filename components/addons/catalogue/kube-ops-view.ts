import * as z from "zod";
import { InvalidValue } from "../../../core/errors";
import { integer, parsed } from "../../../core/fields";
import { defineAddon } from "../entry";

const timezone = parsed(z.string(), (timeZone) => {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return timeZone;
  } catch {
    throw new InvalidValue("not a time zone", "Write one such as Europe/Berlin.");
  }
});

/** A read-only picture of nodes and pods. It has no login. */
export const kubeOpsView = defineAddon({
  chart: { repository: "https://geek-cookbook.github.io/charts", name: "kube-ops-view", version: "1.2.2" },
  namespace: "kube-ops-view",
  options: {
    timezone: timezone.default("UTC").describe("The time zone of its log."),
    nodePort: integer(30000, 32767).optional().describe("Opens it on this port of every node. It has no login."),
  },

  plan: ({ timezone, nodePort }) => ({
    values: {
      env: { TZ: timezone },
      service: { main: nodePort ? { type: "NodePort", ports: { http: { nodePort } } } : { type: "ClusterIP" } },
    },
  }),
});
