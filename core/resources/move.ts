import type { HostConnection } from "../connection";
import type { HypervisorKind } from "../names";
import type { PoolChoice } from "./pools";

/** The host that `movedFrom` names, as the program has it now. */
export interface FormerHost {
  readonly kind: HypervisorKind;
  readonly connection: HostConnection;
  /** Of its own storage. Nothing on a lost host. */
  readonly placement?: unknown;
}

/** Where a machine and its disks lie on one host. */
export interface Whereabouts {
  readonly host: string;
  readonly kind: HypervisorKind;
  readonly placement: unknown;
  readonly storage?: PoolChoice;
  readonly dataDisks: readonly { readonly name: string; readonly path: string; readonly device: string }[];
}

/** The other host of a move, and the way to it. */
export interface FarEnd extends Whereabouts {
  readonly connection: HostConnection;
}

/** A move that the state does not know to have ended. How far it has come, only the marks on the two VMs say. */
export interface MoveRecord {
  readonly origin: Whereabouts;
  /** Kept, so that the old `host` alone backs out of the move. */
  readonly destination: FarEnd;
}

/** A disk that is to change its pool. One that was moved by hand has none, and stays where it is. */
export interface Relocation {
  /** A data disk's name and former path. The root disk has neither. */
  readonly disk?: string;
  readonly from?: string;
}

/** Where a data disk was before its last change of host. */
export interface DiskOrigin {
  readonly host: string;
  readonly path: string;
  readonly device: string;
}
