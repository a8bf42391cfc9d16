import { hostAndPort } from "../../core/addresses";
import type { Login, SshTarget } from "../../core/connection";
import { sshCommand } from "../../core/guest-login";
import { MACHINE_DEFAULTS } from "../../core/machine-defaults";
import {
  EXISTING_MACHINE,
  type ExistingMachineInputs,
  type ExistingMachineOutputs,
} from "../../core/resources/existing";
import type { Endpoint, Machine } from "../contracts";
import type { Deployment } from "../deployment";
import { declareResource, type InputsOf, KeelsonProvider, resolved } from "../resource";
import { declareRunSteps, type RunStep } from "../run-steps";
import * as pulumi from "../sdk";

const TYPE = "keelson:existing:ExistingMachine";

export interface ExistingMachineArgs {
  readonly deployment: Deployment;
  /** How to log in, as root or as a user who may sudo without a password. New credentials replace nothing. */
  readonly ssh: InputsOf<SshTarget>;
  /** The address that other machines use. @default the one that the login arrives at */
  readonly address?: pulumi.Input<string>;
  readonly run?: readonly RunStep[];
  /** Raise it after a reinstall: run steps run again, and the machine rejoins its cluster. It erases nothing. @default 1 */
  readonly generation?: number;
  readonly protect?: boolean;
  readonly renamedFrom?: string;
}

function optionsFor(
  { renamedFrom }: ExistingMachineArgs,
  options: pulumi.ComponentResourceOptions,
): pulumi.ComponentResourceOptions {
  return pulumi.mergeOptions(options, { aliases: renamedFrom ? [{ name: renamedFrom }] : [] });
}

/** A Linux machine that already runs. Keelson never creates or deletes it. */
export class ExistingMachine extends pulumi.ComponentResource implements Machine {
  readonly host = undefined;
  readonly memoryMiB = undefined;
  readonly staged = undefined;
  readonly provider: pulumi.ProviderResource;
  readonly ready: readonly pulumi.Resource[];
  readonly address: pulumi.Output<string>;
  readonly addresses: pulumi.Output<readonly string[]>;
  readonly login: pulumi.Output<Login>;
  readonly ssh: pulumi.Output<string>;
  readonly incarnation: pulumi.Output<string>;

  constructor(
    readonly name: string,
    args: ExistingMachineArgs,
    options: pulumi.ComponentResourceOptions = {},
  ) {
    super(TYPE, name, {}, optionsFor(args, options));
    const { deployment, ssh, generation = MACHINE_DEFAULTS.generation } = args;
    this.provider = new KeelsonProvider(name, { name, ssh }, { parent: this });
    const route = resolved<SshTarget>({ host: ssh.host, port: ssh.port, user: ssh.user });
    const destination = route.apply(({ host, port = 22 }) => hostAndPort(host, port));
    const seen = declareResource<ExistingMachineInputs, ExistingMachineOutputs>(
      {
        type: EXISTING_MACHINE,
        name,
        inputs: { name, destination, givenAddress: args.address, generation },
        outputs: ["address", "addresses", "incarnation"],
      },
      { parent: this, provider: this.provider, dependsOn: options.dependsOn, protect: args.protect },
    );
    this.address = seen.address;
    this.addresses = seen.addresses;
    this.incarnation = seen.incarnation;
    this.login = pulumi.secret(resolved<Login>(ssh));
    this.ssh = route.apply(sshCommand);

    const target = { name, deployment, login: this.login, incarnation: this.incarnation };
    this.ready = [seen, ...declareRunSteps(args.run ?? [], { ...target, after: seen, parent: this })];
    this.registerOutputs();
  }

  endpoint(port: number): pulumi.Output<Endpoint> {
    return this.address.apply((host) => ({ host, port }));
  }
}

/** Stands in for an `ExistingMachine` that is gone for good, so that what was on it is forgotten with no contact. */
export class LostMachine extends pulumi.ComponentResource {
  constructor(name: string, args: ExistingMachineArgs, options: pulumi.ComponentResourceOptions = {}) {
    super(TYPE, name, {}, optionsFor(args, options));
    new KeelsonProvider(name, { name, ssh: args.ssh, lost: true }, { parent: this });
    this.registerOutputs();
  }
}
