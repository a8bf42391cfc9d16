import type { HypervisorKind } from "../names";
import type { FarEnd } from "./move";

/** What a cluster needs to restart a member into its wanted hardware. It changes when that hardware does. */
export interface StagedChange {
  readonly kind: HypervisorKind;
  /** Opaque outside provider/machines. It holds no secret. */
  readonly plan: string;
  /** The host that it has yet to be carried from. With this, the whole change is a secret. */
  readonly from?: FarEnd;
}
