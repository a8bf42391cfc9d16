import * as pulumi from "@pulumi/pulumi";
import {
  type Accelerator,
  amiTypeOf,
  DEVICE_PLUGIN_LABEL,
  devicePluginFor,
  imageOf,
  type NodeImage,
  PUBLIC_LABEL,
  sharedAccelerator,
} from "../../core/eks/nodes/images";
import { driversFor, type NodeSource, type RunningGroup } from "../../core/eks/nodes/running";
import { type InputsOf, whenKnown } from "../resource";
import type { EksNodeGroupArgs } from "./node-group-args";
import type { Tags } from "./types";

export interface NodeImageInputs {
  readonly image: NodeImage<pulumi.Input<string>>;
  readonly source: InputsOf<NodeSource> & {
    readonly amiType?: pulumi.Input<string>;
    readonly capacityType: pulumi.Input<string>;
  };
  /** The user's, and those by which Keelson's own pods find the nodes. */
  readonly labels: pulumi.Input<Tags | undefined>;
}

/** What a group's nodes are started from. It follows from `os`, the instance types, and what the group runs today. */
export function nodeImage(
  args: EksNodeGroupArgs,
  running: RunningGroup | undefined,
  parent: pulumi.Resource,
): NodeImageInputs {
  const { controlPlane, os, instanceTypes, arch = "amd64", capacity, releaseVersion, devicePlugin = true } = args;
  const image = imageOf<pulumi.Input<string>>(os);
  const drivers = whenKnown(instanceTypes, (types: readonly string[]) => {
    const found = driversFor(os !== undefined, types, running);
    if (!found && sharedAccelerator(types) && !args.transform) void pulumi.log.warn(lacksDrivers(args.group), parent);
    return found;
  });
  const amiType = whenKnown({ arch, drivers }, (known: { arch: "amd64" | "arm64"; drivers?: Accelerator }) =>
    amiTypeOf(image, known.arch, known.drivers),
  );
  const source = {
    instanceTypes,
    capacityType: whenKnown(capacity, (known?: string) => (known === "spot" ? "SPOT" : "ON_DEMAND")),
    ...(image.image === undefined
      ? { amiType, version: controlPlane.args.version, releaseVersion }
      : { imageId: image.image }),
  };
  const labels = whenKnown(drivers, (known?: Accelerator) => {
    const plugin = devicePlugin ? devicePluginFor(image, known) : undefined;
    if (!plugin && !args.public) return args.labels;
    return {
      ...args.labels,
      ...(plugin && { [DEVICE_PLUGIN_LABEL]: plugin }),
      ...(args.public && { [PUBLIC_LABEL]: "true" }),
    };
  });
  return { image, source, labels };
}

function lacksDrivers(group: string): string {
  return (
    `The group ${group} runs an image with no drivers, so pods cannot use its accelerators. ` +
    "Set `os: al2023` to replace the group with one that has them."
  );
}
