/** Set by `keelson recover` for the run that it starts. */
export const RECOVERY_VARIABLE = "KEELSON_RECOVERY";

export interface Recovery {
  /** From the marks on the hypervisors. A stack with no VMs has none there, and gets a new one. */
  readonly deploymentId?: string;
}

export function recoveryRequest(env: Readonly<Record<string, string | undefined>>): Recovery | undefined {
  const text = env[RECOVERY_VARIABLE];
  return text ? (JSON.parse(text) as Recovery) : undefined;
}
