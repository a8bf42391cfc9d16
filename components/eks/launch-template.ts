import type { LaunchTemplateArgs } from "@pulumi/aws/ec2";
import * as pulumi from "@pulumi/pulumi";
import { maxPodsWithPrefixes, type NodeImage } from "../../core/eks/nodes/images";
import { keptTags, type NodeSource, type RunningGroup } from "../../core/eks/nodes/running";
import { type BootSettings, renderUserData } from "../../core/eks/nodes/user-data";
import { mapValues, own } from "../../core/objects";
import { type InputsOf, isPlain, whenKnown } from "../resource";
import type { EksNodeGroupArgs } from "./node-group-args";
import type { Tags } from "./types";

type ImageInputs = NodeImage<pulumi.Input<string>>;

export interface TemplateContext {
  readonly name: string;
  readonly image: ImageInputs;
  readonly source: InputsOf<NodeSource>;
  readonly running: RunningGroup | undefined;
}

/** Any change to these, but for the template's own `tags`, makes a new version of it, and so replaces every node. */
export function launchTemplateArgs(args: EksNodeGroupArgs, context: TemplateContext): LaunchTemplateArgs {
  const { controlPlane, diskGiB = 50 } = args;
  const { securityGroups } = controlPlane;
  const { tags, ipFamily } = controlPlane.args;
  const { name, image, source, running } = context;
  const instanceTags = { ...tags, Name: name };
  return {
    imageId: image.image,
    userData: userDataOf(args, image),
    vpcSecurityGroupIds: [securityGroups.nodes.id, ...(args.public ? [securityGroups.publicNodes().id] : [])],
    metadataOptions: {
      httpEndpoint: "enabled",
      httpTokens: "required",
      httpPutResponseHopLimit: 1,
      ...(ipFamily === "ipv6" && { httpProtocolIpv6: "enabled" }),
    },
    blockDeviceMappings: disksOf(image, diskGiB),
    tagSpecifications: ["instance", "volume", "network-interface"].map((resourceType) => ({
      resourceType,
      tags: running
        ? whenKnown(source, (known: NodeSource) => sealedAs(instanceTags, keptTags(resourceType, known, running)))
        : instanceTags,
    })),
    tags,
  };
}

/** The tags that are kept, or else those that are wanted. One that is a secret stays so, though AWS shows it plain. */
function sealedAs(wanted: Tags, kept: Readonly<Record<string, string>> | undefined): Tags {
  if (!kept) return wanted;
  return mapValues(kept, (value, key) => {
    const given = own(wanted, key);
    if (isPlain(given)) return value;
    return pulumi
      .output(pulumi.isSecret(pulumi.output(given)))
      .apply((isSecret) => (isSecret ? pulumi.secret(value) : pulumi.output(value)));
  });
}

/** Bottlerocket keeps its system on a small disk, and images and pods' data on a second. */
function disksOf(
  { family, rootDevice = "/dev/xvda" }: ImageInputs,
  volumeSize: pulumi.Input<number>,
): LaunchTemplateArgs["blockDeviceMappings"] {
  const ebs = { volumeType: "gp3", encrypted: "true", deleteOnTermination: "true" };
  if (family !== "bottlerocket") return [{ deviceName: rootDevice, ebs: { ...ebs, volumeSize } }];
  return [
    { deviceName: rootDevice, ebs },
    { deviceName: "/dev/xvdb", ebs: { ...ebs, volumeSize } },
  ];
}

function userDataOf(args: EksNodeGroupArgs, { family, image }: ImageInputs): pulumi.Input<string | undefined> {
  const { controlPlane, kubelet, userData, instanceTypes } = args;
  const { prefixDelegation, ipFamily } = controlPlane.args;
  const { nameInAws: name, endpoint, certificateAuthority, serviceCidr } = controlPlane;
  const joinsByItself = image === undefined || family === "other";
  const settings: InputsOf<BootSettings> = {
    family,
    kubelet,
    userData,
    maxPods: prefixDelegation || ipFamily === "ipv6" ? whenKnown(instanceTypes, maxPodsWithPrefixes) : undefined,
    cluster: joinsByItself ? undefined : { name, endpoint, certificateAuthority, serviceCidr },
  };
  const encoded = whenKnown(settings, (known: BootSettings) => {
    const text = renderUserData(known);
    return text && Buffer.from(text).toString("base64");
  });
  // Nothing else could find a password in it, once it is base64.
  return userData === undefined ? encoded : pulumi.secret(encoded);
}
