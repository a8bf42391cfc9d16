import { type Field, independently } from "../field";
import { defineRule } from "../rule";
import { INSTANCE, KARPENTER_NODE_CLASS, LAUNCH_CONFIGURATION, LAUNCH_TEMPLATE, NODE_GROUP } from "./types";

const EBS_PROVISIONERS = ["ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs"];

export const ebsEncrypted = defineRule({
  name: "ebs-encrypted",
  description: "EBS volumes, and the disks of instances and nodes, are encrypted.",
  levels: { dev: "advisory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    const checkVolume = (volume: Field): void => {
      const encrypted = volume.get("encrypted");
      if (!encrypted.flag()) report(encrypted, `is ${encrypted.shown}`, "Set it to true.");
    };
    const checkMapping = (mapping: Field): void => {
      if (!mapping.get("virtualName").isSet && !mapping.get("noDevice").isSet) checkVolume(mapping.get("ebs"));
    };
    const template = inputs.get("launchTemplate");

    if (type === "aws:ebs/volume:Volume") {
      checkVolume(inputs);
    } else if (type === INSTANCE || type === LAUNCH_CONFIGURATION) {
      const root = inputs.get("rootBlockDevice");
      independently(
        () => (root.isSet || !template.isGiven) && checkVolume(root),
        () => inputs.get("ebsBlockDevices").each(checkVolume),
      );
    } else if (type === LAUNCH_TEMPLATE) {
      const mappings = inputs.get("blockDeviceMappings");
      const fix = 'Add the root device, with `ebs: { encrypted: "true" }`.';
      if (mappings.items().length === 0) report(mappings, "is not set, so the root disk is as its AMI has it", fix);
      mappings.each(checkMapping);
    } else if (type === NODE_GROUP && !template.isGiven) {
      const fix = "Give the group a launch template with an encrypted root device.";
      report(template, "is not set, so the nodes' disks are not encrypted", fix);
    } else if (type === KARPENTER_NODE_CLASS) {
      // Karpenter's default disks are encrypted.
      inputs.get("spec", "blockDeviceMappings").each(checkMapping);
    } else if (type === "kubernetes:storage.k8s.io/v1:StorageClass") {
      if (EBS_PROVISIONERS.includes(inputs.get("provisioner").text() ?? "")) checkVolume(inputs.get("parameters"));
    }
  },
});
