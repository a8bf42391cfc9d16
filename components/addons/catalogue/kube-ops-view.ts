import { z } from "zod";
import { defineAddon } from "../entry";

const timezone = z.string().refine((timeZone) => {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}, "not a time zone. Write one such as Europe/Berlin.");

/** A read-only picture of nodes and pods. It has no login. */
export const kubeOpsView = defineAddon({
  chart: { repository: "https://geek-cookbook.github.io/charts", name: "kube-ops-view", version: "1.2.2" },
  namespace: "kube-ops-view",
  options: { timezone: timezone.default("UTC"), nodePort: z.int().min(30000).max(32767).optional() },

  plan: ({ timezone, nodePort }) => ({
    values: {
      env: { TZ: timezone },
      service: { main: nodePort ? { type: "NodePort", ports: { http: { nodePort } } } : { type: "ClusterIP" } },
    },
  }),
});
