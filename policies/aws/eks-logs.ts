import * as z from "zod";
import { defineRule, ofType } from "../rule";
import { EKS_CLUSTER, LOG_GROUP } from "./types";

const logType = z.enum(["api", "audit", "authenticator", "controllerManager", "scheduler"]);

export const eksLogsEnabled = defineRule({
  name: "eks-logs-enabled",
  description: "An EKS control plane writes logs.",
  levels: { dev: "advisory", production: "mandatory" },
  settings: { types: z.array(logType).default(["api", "audit", "authenticator"]).describe("The logs to write.") },

  check({ type, inputs }, { settings, report }) {
    if (type !== EKS_CLUSTER) return;
    const enabled = inputs.get("enabledClusterLogTypes");
    const missing = settings.types.filter((wanted) => !enabled.texts().includes(wanted)).join(", ");
    if (missing) report(enabled, `lacks ${missing}`, `Add ${missing} to it (\`logs.types\` in a stack file).`);
  },
});

export const eksLogsRetained = defineRule({
  name: "eks-logs-retained",
  description: "An EKS cluster's log group is in the stack, and keeps logs for a set time.",
  levels: { dev: "advisory", production: "mandatory" },
  settings: { minimumDays: z.int().min(1).default(7).describe("The shortest retention.") },
  production: { minimumDays: 90 },
  atEnd: true,

  check({ type, inputs }, { settings: { minimumDays }, others, report }) {
    const name = inputs.get("name");
    if (type === EKS_CLUSTER && inputs.get("enabledClusterLogTypes").items().length > 0) {
      const wanted = `/aws/eks/${name.text()}/cluster`;
      if (ofType(others, LOG_GROUP).some((group) => group.inputs.get("name").text() === wanted)) return;
      const fix = `Give the cluster a fixed name, and before it declare the log group /aws/eks/NAME/cluster.`;
      report(name, "has no log group in the stack, so EKS makes one that never expires", fix);
    } else if (type === LOG_GROUP && /^\/aws\/eks\/[^/]+\/cluster$/.test(name.text() ?? "")) {
      const retention = inputs.get("retentionInDays");
      const days = retention.number() ?? 0;
      const fix = `Set it to ${minimumDays} or more (\`logs.retentionDays\` in a stack file).`;
      if (days === 0) report(retention, `is ${retention.shown}, so logs never expire`, fix);
      else if (days < minimumDays) report(retention, `is ${days}, fewer than ${minimumDays}`, fix);
    }
  },
});
