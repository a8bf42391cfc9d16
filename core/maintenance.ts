/** A host in maintenance: its machines are shut down once, and from then on it is not contacted. */

/** What every machine on such a host is given. Without `autostart`, none comes back when the host boots. */
export const OFF_FOR_MAINTENANCE = { power: "off", autostart: false, parked: true } as const;

/** A host that is lost is not waited for, whatever else is said of it. */
export function isInMaintenance(host: { readonly maintenance?: boolean; readonly lost?: boolean } = {}): boolean {
  return host.maintenance === true && host.lost !== true;
}

/**
 * Whether a machine's state says that it needs no more visits. One that was off before gets a visit too, since someone
 * may have started it by hand. A cluster may still have to stop its member.
 */
export function isParked(state: { readonly parked?: boolean; readonly ready?: boolean }): boolean {
  return state.ready === true && state.parked === true;
}

/** `consequence` completes "…, so". */
export function maintenanceRefusal(host: string | undefined, consequence: string): string {
  return `host ${host} is in maintenance, so ${consequence}. Take \`maintenance\` off the host and run up first`;
}
