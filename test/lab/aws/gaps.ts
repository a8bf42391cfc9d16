/** What AWS does or refuses, and the emulators do not. Each call goes through these in order. */
import { controlPlaneGaps } from "./control-plane-gaps";
import type { Answer, Message } from "./emulators";
import { iamGaps } from "./iam-gaps";
import type { LabAws } from "./index";
import { nodeGaps } from "./node-gaps";
import { leftoverGaps } from "./leftover-gaps";
import { upgradeGaps } from "./upgrade-gaps";

/** Answers a call itself, or hands it to `next`. */
export type Gap = (service: string, message: Message, next: (message: Message) => Promise<Answer>) => Promise<Answer>;

export const GAPS: ((aws: LabAws) => Gap)[] = [
  // One on each line.
  controlPlaneGaps,
  iamGaps,
  leftoverGaps,
  upgradeGaps,
  nodeGaps,
];
