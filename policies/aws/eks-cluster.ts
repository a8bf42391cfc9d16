import * as z from "zod";
import { defineRule } from "../rule";
import { isWorld, widestPrefix } from "./ranges";
import { EKS_CLUSTER } from "./types";

export const eksEndpointRestricted = defineRule({
  name: "eks-endpoint-restricted",
  description: "An EKS cluster's API is not open to the world.",
  levels: { dev: "mandatory", production: "mandatory" },
  settings: { widestPrefix },

  check({ type, inputs }, { settings, report }) {
    if (type !== EKS_CLUSTER || inputs.get("vpcConfig", "endpointPublicAccess").flag() === false) return;
    const cidrs = inputs.get("vpcConfig", "publicAccessCidrs");
    const fix = "List only your own ranges (`endpoint.publicCidrs` in a stack file), or turn the public endpoint off.";
    if (cidrs.items().length === 0) report(cidrs, "is not set, which means 0.0.0.0/0", fix);
    cidrs.each((cidr) => isWorld(cidr, settings.widestPrefix) && report(cidr, `is ${cidr.shown}`, fix));
  },
});

export const eksSecretsEncrypted = defineRule({
  name: "eks-secrets-encrypted",
  description: "An EKS cluster encrypts Secrets with a KMS key of your own.",
  levels: { dev: "advisory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    if (type !== EKS_CLUSTER) return;
    const config = inputs.get("encryptionConfig");
    if (config.get("resources").texts().includes("secrets") && config.get("provider", "keyArn").isGiven) return;
    const fix = 'Set `provider.keyArn` and `resources: ["secrets"]` in it; on `eks.Cluster`, `encryptionConfigKeyArn`.';
    report(config, "names no key for secrets, so EKS uses one that you can neither audit nor revoke", fix);
  },
});

export const eksVersionSupported = defineRule({
  name: "eks-version-supported",
  description: "An EKS cluster runs a version in standard support.",
  levels: { dev: "advisory", production: "mandatory" },
  settings: {
    minimum: z
      .string()
      .regex(/^\d+\.\d+$/, 'must be a version such as "1.35"')
      .default("1.35")
      .describe("The oldest version, in quotes."),
  },

  check({ type, inputs }, { settings: { minimum }, report }) {
    if (type !== EKS_CLUSTER) return;
    const version = inputs.get("version");
    // Left out, it is the newest.
    if (!version.isSet || String(version.value).localeCompare(minimum, "en", { numeric: true }) >= 0) return;
    const fix = `Upgrade to ${minimum} or later, one minor version at a time.`;
    report(version, `is ${version.shown}, older than ${minimum}`, fix);
  },
});
