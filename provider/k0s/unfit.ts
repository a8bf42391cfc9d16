import { UserError } from "../../core/errors";
import { balancerRefusal, cgroupRefusal } from "../../core/k0s/fitness";
import { changedSettings, fieldOf, fixedSettings } from "../../core/k0s/spec";
import { upgradeRefusal } from "../../core/k0s/versions";
import { isRecord } from "../../core/objects";
import type { K0sMembershipInputs, K0sRosterEntry } from "../../core/resources/k0s";
import type { Sighting } from "./control-plane";
import type { Survey } from "./survey";

const MAX_CLOCK_OFFSET_SECONDS = 30;

/** Stops the run before any member is touched, with all that keeps a machine from being one. */
export function refuseUnfit(
  inputs: K0sMembershipInputs,
  sightings: readonly Sighting[],
  roster: readonly K0sRosterEntry[],
): void {
  const problems = sightings.flatMap(({ member, seen }, index) => {
    if (!seen) return [];
    if (Math.abs(seen.clockOffsetSeconds) > MAX_CLOCK_OFFSET_SECONDS) {
      member.context.warn(
        `${member.name}'s clock is ${Math.round(seen.clockOffsetSeconds)} s from this computer's. k0s needs 30 s or less.`,
      );
    }
    const twin = roster.slice(0, index).find(({ nodeName }) => nodeName === roster[index]?.nodeName);
    const [given, nodeName] = [member.facts.nodeName, roster[index]?.nodeName];
    // etcd and autopilot know a controller by its hostname, whatever its node is called.
    const namesake = sightings
      .slice(0, index)
      .find((other) => member.facts.role === "controller" && other.seen?.hostname === seen.hostname);
    const runsPods = member.facts.role === "worker" || inputs.workloadsOnControllers;
    const running =
      member.facts.role === "controller" && seen.hasData ? (seen.runningVersion ?? seen.mark?.version) : undefined;
    return [
      seen.systemd ? undefined : "it does not run systemd",
      seen.lacksAddress && `no interface of it has ${member.facts.address}. Give the one that it has as \`address\``,
      twin && `it has the hostname of ${twin.machine}, ${twin.nodeName}. Give each member its own`,
      !twin && namesake && `it has the hostname of ${namesake.member.name}. Give each controller its own`,
      given !== undefined &&
        given !== nodeName &&
        `its node is ${nodeName} and cannot become ${given}. Rebuild it, or take it out of the cluster and add it again`,
      runsPods && cgroupRefusal(seen.cgroupVersion, inputs.version ?? "", inputs.spec),
      runsPods && balancerRefusal(seen.architecture, inputs.spec),
      upgradeRefusal(running ?? "", inputs.version ?? ""),
      ...(member.owns(seen) && seen.mark?.joined ? settingsInConflict(inputs, seen) : []),
    ].flatMap((problem) => (problem ? [`${member.name}: ${problem}`] : []));
  });
  if (problems.length > 0) throw new UserError(problems.join("\n"));
}

/** A controller that joined with other ranges would impose them on the cluster. */
function settingsInConflict({ spec }: K0sMembershipInputs, { status, role }: Survey): string[] {
  const running = role === "controller" && fieldOf(status, "ClusterConfig.spec");
  return isRecord(running) ? changedSettings(fixedSettings(running), fixedSettings(spec)) : [];
}
