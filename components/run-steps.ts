import type { Login } from "../core/connection";
import type { VmLayout } from "../core/layout";
import { lazy } from "../core/lazy";
import { isInMaintenance, maintenanceRefusal } from "../core/maintenance";
import { RELAY_LOGIN, type RelayConnection, type RelayLoginArgs } from "../core/resources/login";
import type { Machine } from "./contracts";
import type { Deployment } from "./deployment";
import type { Plain } from "./resource";
import * as pulumi from "./sdk";

const remote = lazy<typeof import("@pulumi/command/remote")>(__filename, "@pulumi/command/remote");

export interface RunStep {
  /** Unique within the machine. It names the resource, so under another name the step runs again. */
  readonly name: Plain<string>;
  /** A shell command for the login user. It runs again when its text changes or the machine is rebuilt. */
  readonly command: pulumi.Input<string>;
}

export interface RunTarget extends pulumi.Resource {
  readonly name: string;
  readonly deployment: Deployment;
  readonly layout: Machine["layout"];
  readonly login: pulumi.Output<Login>;
  readonly incarnation: pulumi.Output<string>;
}

/**
 * The connection lasts for one run, so an update could not use the stored one. With these ignored there is none: only
 * `triggers` change a step, and the engine gives a replacement the program's inputs, ignored or not.
 */
const NEVER_UPDATED = ["connection", "create", "update", "addPreviousOutputInEnv", "environment", "logging", "stdin"];

/** Declares a machine's steps, each after the one before. */
export function declareRunSteps(
  steps: readonly RunStep[],
  target: RunTarget,
  after: pulumi.Resource,
): pulumi.Resource[] {
  if (steps.length === 0) return [];
  const { name: machine, deployment } = target;
  const { hypervisor } = target.layout as Partial<VmLayout>;
  const refusal = isInMaintenance(hypervisor)
    ? `${maintenanceRefusal(hypervisor?.name, "no step can run")}, or undo the change to the step.`
    : undefined;
  // A preview's relay would not be the update's, and a saved plan would hold the update to it.
  const connection = target.login.apply(async (login) =>
    pulumi.isDryRun()
      ? (pulumi.unknown as never)
      : deployment.invoke<RelayLoginArgs, RelayConnection>(RELAY_LOGIN, { machine, login, refusal }),
  );
  const declared: pulumi.Resource[] = [];
  for (const { name, command } of steps) {
    // A recovery must not run the step again.
    const create = deployment.recovering ? "true" : command;
    const triggers = [command, target.incarnation];
    const args = { connection, create, update: "true", triggers, addPreviousOutputInEnv: false };
    const options = { parent: target, dependsOn: [declared.at(-1) ?? after], ignoreChanges: NEVER_UPDATED };
    declared.push(new (remote().Command)(`${machine}.${name}`, args, options));
  }
  return declared;
}
