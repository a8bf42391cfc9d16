import * as z from "zod";
import { matching } from "../../../core/fields";
import { sortedByKey } from "../../../core/objects";
import { defineAddon } from "../entry";

const line = matching(/^[^\r\n]+$/, "not one line of text", "Write it on one line.");
const output = z
  .object({ name: line.describe("The output plugin, such as `loki`.") })
  .catchall(z.union([line, z.number(), z.boolean()]));

/** The kubelet probes a pod's IPv6 address, and both Fluent Bit charts listen on IPv4 alone. */
export const HEALTH_OVER_IPV6 = ["HTTP_Server On", "HTTP_Listen [::]", "Health_Check On"];

/** It takes the place of the chart's whole section, so it reads the same values and parsers. */
const IPV6_SERVICE = [
  ...HEALTH_OVER_IPV6,
  "HTTP_Port {{ .Values.metricsPort }}",
  "Log_Level {{ .Values.logLevel }}",
  "Flush {{ .Values.flush }}",
  ...["parsers.conf", "conf/custom_parsers.conf"].map((file) => `Parsers_File /fluent-bit/etc/${file}`),
];

/** Collects every container's log. */
export const fluentBit = defineAddon({
  chart: { repository: "https://fluent.github.io/helm-charts", name: "fluent-bit", version: "0.58.1" },
  namespace: "logging",
  options: {
    outputs: z
      .array(output)
      .min(1)
      .default([{ name: "stdout" }])
      .describe("Fluent Bit's `[OUTPUT]` sections, each a `name` and its settings. `match` is `*` by default."),
  },

  refuse({ outputs }, cluster) {
    if (cluster.fargateOnly) {
      return { problem: "Fluent Bit is a DaemonSet, which Fargate cannot run", fix: "Use Fargate's own logging." };
    }
    const odd = outputs.flatMap(Object.keys).find((key) => !/^[\w.-]+$/.test(key));
    if (odd === undefined) return undefined;
    return { key: "outputs", problem: `${JSON.stringify(odd)} is not a setting's name`, fix: "Write one word." };
  },

  plan: ({ outputs }, { cluster }) => ({
    privileged: true,
    values: {
      config: {
        outputs: outputs.map(section).join("\n"),
        ...(cluster.eks?.ipv6 && { service: `${["[SERVICE]", ...IPV6_SERVICE].join("\n    ")}\n` }),
      },
      // Otherwise whatever it prints is read and printed again, without end.
      podAnnotations: { "fluentbit.io/exclude": "true" },
    },
  }),
});

/** The chart runs this text as a template, so braces are escaped. */
function section({ name, ...settings }: z.output<typeof output>): string {
  const matches = Object.keys(settings).some((key) => /^match(_regex)?$/i.test(key));
  const lines = Object.entries({ name, ...(!matches && { match: "*" }), ...sortedByKey(settings) });
  return `[OUTPUT]\n${lines.map(([key, value]) => `    ${key} ${value}\n`).join("")}`.replaceAll("{{", '{{ "{{" }}');
}
