import { hostAndPort } from "../../core/addresses";
import type { Login, SshTarget } from "../../core/connection";
import { UserError } from "../../core/errors";
import { sshCommand } from "../../core/guest-login";
import { addressInLogin, type SshMachineLayout } from "../../core/layout";
import { MACHINE_FIELDS } from "../../core/machine-fields";
import {
  EXISTING_MACHINE,
  type ExistingMachineInputs,
  type ExistingMachineOutputs,
} from "../../core/resources/existing";
import { checkMachineValues } from "../../core/rules/values";
import type { Endpoint, Machine } from "../contracts";
import type { Deployment } from "../deployment";
import { pathsOf } from "../machine-parts";
import { declareResource, dependingOn, type InputsOf, KeelsonProvider, type Plain } from "../resource";
import { plainPartOf, resolved, whenKnown, withFormerName } from "../resource";
import { declareRunSteps, type RunStep } from "../run-steps";
import * as pulumi from "../sdk";

const TYPE = "keelson:existing:ExistingMachine";

export interface ExistingMachineArgs {
  /** It cannot change. */
  readonly deployment: Plain<Deployment>;
  /** How to log in, as root or as a user who may sudo without a password. New credentials replace nothing. */
  readonly ssh: InputsOf<SshTarget>;
  /** The address that other machines use. A controller's cannot change. @default the one that the login arrives at */
  readonly address?: pulumi.Input<string>;
  /** Commands to run in order; each is a resource. @default none */
  readonly run?: Plain<readonly RunStep[]>;
  /** Raise it after a reinstall: steps run again, and the machine rejoins. The quorum is judged by it first. @default 1 */
  readonly generation?: Plain<number>;
  /** Refuse to drop the machine from the stack. It is a resource option. @default false */
  readonly protect?: Plain<boolean>;
  /** The name that this machine had before, so that its resources stay. @default none */
  readonly renamedFrom?: Plain<string>;
}

function layoutOf(
  name: string,
  args: ExistingMachineArgs,
  lost: boolean,
): InputsOf<SshMachineLayout> & { generation: number } {
  const { ssh, renamedFrom, run = [], generation = MACHINE_FIELDS.generation.default } = args;
  const { host, port } = ssh;
  const target = { host, port, privateKey: plainPartOf<string | undefined>(ssh.privateKey) };
  // Behind a forwarded port, the login says nothing of the machine's own address.
  const address = args.address ?? (port ? undefined : whenKnown<string, string | undefined>(host, addressInLogin));
  const steps = run.map((step) => ({ name: step.name }));
  return {
    kind: "ssh",
    name,
    renamedFrom,
    generation,
    target,
    lost,
    address,
    run: steps,
    pathOf: pathsOf(`machine ${name}`),
  };
}

/** A Linux machine that already runs. Keelson never creates or deletes it. */
export class ExistingMachine extends pulumi.ComponentResource implements Machine {
  readonly host = undefined;
  readonly memoryMiB = undefined;
  readonly staged = undefined;
  readonly deployment: Deployment;
  readonly layout: InputsOf<SshMachineLayout>;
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
    super(TYPE, name, {}, args.deployment.layout.guarded(options, args.renamedFrom));
    const { deployment, ssh } = args;
    // A provider with no host stands for this computer.
    if (!ssh.host) throw new UserError(`machine ${name}: ssh names no host. Write ssh: { host: "…", user: "…" }.`);
    const layout = layoutOf(name, args, false);
    const judged = deployment.layout.add("machines", layout, checkMachineValues);
    this.layout = layout;
    this.deployment = deployment;
    deployment.circles.note(args, options);
    this.provider = new KeelsonProvider(name, { name, ssh }, { parent: this });
    const route = resolved<SshTarget>({ host: ssh.host, port: ssh.port, user: ssh.user });
    const destination = route.apply(({ host = "", port = 22 }) => hostAndPort(host, port));
    const seen = declareResource<ExistingMachineInputs, ExistingMachineOutputs>(
      {
        type: EXISTING_MACHINE,
        name,
        inputs: { name, destination, givenAddress: args.address, generation: layout.generation },
        outputs: ["address", "addresses", "incarnation"],
      },
      dependingOn({ parent: this, provider: this.provider, protect: args.protect }, options.dependsOn, judged),
    );
    this.address = seen.address;
    this.addresses = seen.addresses;
    this.incarnation = seen.incarnation;
    this.login = pulumi.secret(resolved<Login>(ssh));
    this.ssh = route.apply(sshCommand);
    this.ready = [seen, ...declareRunSteps(args.run ?? [], this, seen)];
    this.registerOutputs();
  }

  endpoint(port: number): pulumi.Output<Endpoint> {
    return this.address.apply((host) => ({ host, port }));
  }
}

/** Stands in for an `ExistingMachine` that is gone for good, so that what was on it is forgotten with no contact. */
export class LostMachine extends pulumi.ComponentResource {
  constructor(name: string, args: ExistingMachineArgs, options: pulumi.ComponentResourceOptions = {}) {
    super(TYPE, name, {}, withFormerName(options, args.renamedFrom));
    args.deployment.layout.add("machines", layoutOf(name, args, true));
    new KeelsonProvider(name, { name, ssh: args.ssh, lost: true }, { parent: this });
    this.registerOutputs();
  }
}
