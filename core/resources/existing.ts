export const EXISTING_MACHINE = "keelson:existing:Server";

export interface ExistingMachineInputs {
  readonly name: string;
  /** `host:port`. The credentials are the provider's. */
  readonly destination: string;
  /** The address that other machines use, where the user gives it. */
  readonly givenAddress?: string;
  readonly generation: number;
}

export interface ExistingMachineOutputs {
  readonly address: string;
  readonly addresses: readonly string[];
  /** Differs after a reinstall, and when the user raises `generation`. */
  readonly incarnation: string;
}
