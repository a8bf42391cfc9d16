import { flag } from "../../../core/fields";
import { portIn, runsOnFargate } from "../aws";
import { defineAddon } from "../entry";

const FARGATE_PORT = 10251;

/** The API behind `kubectl top` and horizontal autoscaling. */
export const metricsServer = defineAddon({
  chart: { repository: "https://kubernetes-sigs.github.io/metrics-server", name: "metrics-server", version: "3.13.1" },
  namespace: "kube-system",
  options: {
    kubeletInsecureTls: flag
      .default(false)
      .describe("Accept the self-signed kubelet certificates that kubeadm, kind and minikube leave."),
  },
  plain: ["kubeletInsecureTls"],

  refuse(_options, cluster) {
    if (cluster.kind !== "k0s") return undefined;
    return { problem: "k0s already runs a metrics-server, and a second would fight it", fix: "Remove this add-on." };
  },

  plan: ({ kubeletInsecureTls }, context) => ({
    values: {
      ...(kubeletInsecureTls && { args: ["--kubelet-insecure-tls"] }),
      ...(runsOnFargate(context) && { containerPort: FARGATE_PORT }),
    },
    ports: (values) => ({ webhooks: [portIn(values, "containerPort", 10250)] }),
  }),
});
