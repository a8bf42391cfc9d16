import { stableJson } from "../../core/objects";
import type { Context } from "../plugin/context";
import { ControlPlane, type ControlPlaneInputs } from "./control-plane";

const inUse = new Map<string, { readonly plane: ControlPlane; users: number }>();

/**
 * Workers that join side by side belong to many providers. They share one login to each controller, which would refuse
 * a crowd of logins, and one command for what they all ask.
 */
export async function withSharedPlane<Result>(
  context: Context,
  inputs: ControlPlaneInputs,
  work: (plane: ControlPlane) => Promise<Result>,
): Promise<Result> {
  const key = stableJson([inputs.clusterId, inputs.controllers, inputs.readyTimeoutSeconds]);
  const shared = inUse.get(key) ?? { plane: new ControlPlane(context, inputs), users: 0 };
  inUse.set(key, shared);
  shared.users++;
  try {
    return await work(shared.plane);
  } finally {
    if (--shared.users === 0) inUse.delete(key);
  }
}
