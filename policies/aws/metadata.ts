import * as z from "zod";
import { type Field, independently } from "../field";
import { defineRule, type Report } from "../rule";
import { INSTANCE, KARPENTER_NODE_CLASS, LAUNCH_CONFIGURATION, LAUNCH_TEMPLATE, NODE_GROUP } from "./types";

export const ec2Imdsv2 = defineRule({
  name: "ec2-imdsv2",
  description: "Instances give out metadata only with a session token (IMDSv2).",
  levels: { dev: "mandatory", production: "mandatory" },
  settings: { maxHops: z.int().min(1).default(2).describe("The highest hop limit. With 1, pods cannot get a token.") },
  production: { maxHops: 1 },

  check({ type, inputs }, { settings: { maxHops }, report }) {
    const options = inputs.get("metadataOptions");
    const template = inputs.get("launchTemplate");
    if (type === KARPENTER_NODE_CLASS) {
      checkOptions(inputs.get("spec", "metadataOptions"), "required", maxHops, report);
    } else if (type === INSTANCE && template.isGiven) {
      // What the instance leaves out comes from its template, which is judged itself.
      checkOptions(options, "required", maxHops, report);
    } else if ([INSTANCE, LAUNCH_TEMPLATE, LAUNCH_CONFIGURATION].includes(type)) {
      checkOptions(options, "optional", maxHops, report);
    } else if (type === NODE_GROUP && !template.isGiven) {
      // Amazon Linux 2023, the default, asks for tokens by itself.
      if (inputs.get("amiType").text()?.startsWith("AL2023") ?? true) return;
      const fix = 'Give the group a launch template with `metadataOptions.httpTokens: "required"`.';
      report(template, "is not set, so this AMI type may answer IMDSv1", fix);
    }
  },
});

function checkOptions(options: Field, defaultTokens: string, maxHops: number, report: Report): void {
  if (options.get("httpEndpoint").text() === "disabled") return;
  const [tokens, hops] = [options.get("httpTokens"), options.get("httpPutResponseHopLimit")];
  independently(
    () => {
      if ((tokens.text() ?? defaultTokens) === "required") return;
      report(tokens, `is ${tokens.shown}, so IMDSv1 is answered`, 'Set it to "required".');
    },
    () => {
      if ((hops.number() ?? 1) > maxHops) report(hops, `is ${hops.shown}`, `Set it to ${maxHops}.`);
    },
  );
}
