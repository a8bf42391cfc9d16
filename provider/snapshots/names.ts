import type { HypervisorKind } from "../../core/names";
import { snapshotsIn } from "../../core/snapshots/survey";
import type { SeenVm } from "../machines/driver";
import type { Context } from "../plugin/context";
import { snapshotDriverFor } from "./driver";

/** The names of a VM's snapshots: Keelson's, and then those that were taken by hand. The caller holds the host's lock. */
export async function snapshotNames(context: Context, kind: HypervisorKind, seen: SeenVm): Promise<string[]> {
  const survey = await snapshotDriverFor(kind).survey(context, seen);
  return [...snapshotsIn(survey).map(({ name }) => name), ...survey.byHand];
}
