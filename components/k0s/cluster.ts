import { UserError } from "../../core/errors";
import { utcDate } from "../../core/k0s/certificates";
import { checkK0sSource } from "../../core/k0s/check";
import { checkK0sWorkloads } from "../../core/k0s/check-workloads";
import { backupFolderOf, K0S_DEFAULTS, K0S_LIMITS } from "../../core/k0s/defaults";
import { type K0sSettings, type K0sSpec, sharedSpec } from "../../core/k0s/spec";
import type { K0sLayout } from "../../core/layout";
import { lostOf } from "../../core/layout-inventory";
import * as types from "../../core/resources/k0s";
import { checkValues, wholeNumber } from "../../core/rules/values";
import { clusterAccess } from "../cluster-access";
import type { ClusterAccess } from "../contracts";
import type { Deployment } from "../deployment";
import { enforce } from "../enforce";
import { declareResource, type DeepInput, dependingOn, type InputsOf, type OutputsOf } from "../resource";
import { plainPartOf, whenKnown } from "../resource";
import * as pulumi from "../sdk";
import type { K0sClusterArgs } from "./args";
import { declareBackups } from "./backups";
import { identifyFiles } from "./files";
import { checkK0sValues, k0sLayoutOf, type Members, membersOf } from "./layout";
import { declareMembers, factsOf, ownNodeIpsOf, type Shared } from "./members";
import { DeclaredNeeds } from "./needs";
import { nodeSettingsOf } from "./node-settings";
import { declareReadiness, readinessInputs } from "./readiness";
import { enrolMachines, generationsOf } from "./rebuild-turns";
import { endpointOf, settingsOf } from "./settings";
import { plainTraitsOf } from "./traits";

type Identity = pulumi.CustomResource & Shared["identity"];

/** A k0s cluster on any machines, through its whole life: join, scale, repair, upgrade and restore. */
export class K0sCluster extends pulumi.ComponentResource {
  readonly deployment: Deployment;
  /** What add-ons take. */
  readonly access: ClusterAccess;
  readonly endpoint: pulumi.Output<string>;
  /** Secret. */
  readonly kubeconfig: pulumi.Output<string>;

  constructor(
    private readonly name: string,
    given: K0sClusterArgs,
    options: pulumi.ComponentResourceOptions = {},
  ) {
    // A machine's rebuild may wait for the cluster's identity, so the program's `dependsOn` holds back only what follows.
    const { dependsOn, ...ownOptions } = options;
    const members = membersOf(given);
    const { controllers } = members;
    const contact = controllers.find(({ running }) => running) ?? controllers[0];
    const deployment = given.deployment ?? contact?.machine.deployment;
    if (!contact || !deployment) throw new UserError(`${name}: a k0s cluster needs a controller and a deployment.`);
    super("keelson:k0s:K0sCluster", name, {}, deployment.layout.guarded(ownOptions, given.renamedFrom));
    const args = { ...given, deployment, protect: pulumi.isProtected(this) || given.protect };
    // A batch that is larger than any cluster does no harm.
    const batchSize = Math.min(args.batchSize ?? K0S_DEFAULTS.batchSize, K0S_LIMITS.batchSize.max);
    enforce((report) => {
      checkK0sSource(args, [`cluster ${name}`], report);
      checkValues({ batchSize }, { batchSize: wholeNumber(K0S_LIMITS.batchSize) }, [`cluster ${name}`], report);
    });

    const { spec, pods, ownPlugin } = settingsOf(args, controllers);
    const [nodeSettings, needs] = [nodeSettingsOf(name, args, members), new DeclaredNeeds()];
    const layout = k0sLayoutOf(name, args, members, spec);
    const judged = deployment.layout.add("clusters", layout, checkK0sValues);
    deployment.circles.note(given, ownOptions);
    const identity = this.declareIdentity(args, members, deployment.layout.guards());
    const cluster = this.commonInputs(args, identity, spec, pods, controllers);
    const shared: Shared = { name, args, members, cluster, identity, parent: this, nodeSettings, needs: needs.early };
    const last = declareMembers(shared, this.declareMembership(shared, dependingOn({ dependsOn }, judged).dependsOn));
    enrolMachines(shared);
    declareBackups(shared, last);

    this.deployment = deployment;
    this.endpoint = endpointOf(spec, contact);
    const credentials = this.declareCredentials(args, readinessInputs(shared, pods, !ownPlugin), last);
    this.access = clusterAccess({
      name,
      kind: "k0s",
      parent: this,
      ready: [credentials],
      endpoint: this.endpoint,
      kubeconfig: credentials.kubeconfig,
      identifier: identity.clusterId,
      traits: { aws: false, k0s: plainTraitsOf(layout) },
      prepareNodes: (workload, wanted) => needs.declare(shared, last, workload, wanted),
      readyAfter: ownPlugin
        ? (plugin) => declareReadiness(shared, readinessInputs(shared, pods, true), [credentials, ...plugin])
        : undefined,
      checkWorkloads: deployment.layout.checked
        ? undefined
        : (workloads, report) => {
            const known = { ...plainPartOf<K0sLayout>(layout), spec: sharedSpec(plainPartOf<K0sSettings>(args), 1) };
            checkK0sWorkloads(known, deployment.layout.machines, workloads, report);
          },
    });
    this.kubeconfig = this.access.kubeconfig;
    this.registerOutputs();
  }

  private declareIdentity(
    args: Shared["args"],
    { controllers, workers }: Members,
    dependsOn: pulumi.Input<pulumi.Resource[]>,
  ): Identity {
    const { controllersRunWorkloads, deployment, protect } = args;
    const generations = generationsOf([...controllers, ...workers]);
    const recoverFrom = deployment.recovering ? controllers.map((member) => factsOf(member, "controller")) : undefined;
    return declareResource<types.K0sIdentityInputs, Required<types.K0sIdentityOutputs>>(
      {
        type: types.K0S_IDENTITY,
        name: this.name,
        inputs: {
          cluster: this.name,
          hasWorkers: workers.length > 0,
          controllersRunWorkloads,
          generations,
          recoverFrom,
        },
        outputs: ["clusterId", "vrrpPassword", "workloadsOnControllers", "rebuilt"],
      },
      { parent: this, provider: deployment.provider, protect, dependsOn, additionalSecretOutputs: ["vrrpPassword"] },
    );
  }

  private commonInputs(
    args: Shared["args"],
    { clusterId }: Identity,
    spec: DeepInput<K0sSpec>,
    pods: DeepInput<types.K0sSystemPods>,
    controllers: Members["controllers"],
  ): InputsOf<types.K0sClusterInputs> {
    const { binary, bundle, sources } = identifyFiles(args);
    return {
      clusterId,
      cluster: this.name,
      version: args.version,
      binary,
      bundle,
      sources,
      spec,
      controllers: controllers.map((member) => factsOf(member, "controller")),
      readyTimeoutSeconds: args.readyTimeoutSeconds ?? K0S_DEFAULTS.readyTimeoutSeconds,
      drainTimeoutSeconds: args.drainTimeoutSeconds ?? K0S_DEFAULTS.drainTimeoutSeconds,
      daemons: whenKnown<[boolean, types.K0sSystemPods], readonly string[]>(
        [args.wait ?? true, pods],
        ([wait, { daemons }]) => (wait ? daemons : []),
      ),
    };
  }

  private declareMembership(
    { args, members, cluster, identity }: Shared,
    after: pulumi.ResourceOptions["dependsOn"],
  ): pulumi.Resource {
    const { deployment, adopt = false, backupFolder, restore } = args;
    const [{ controllers, workers }, { workloadsOnControllers }] = [members, identity];
    const inputs = {
      ...cluster,
      workloadsOnControllers,
      adopt,
      ownNodeIps: adopt ? ownNodeIpsOf(members) : undefined,
      restore,
      workers: workers.map((member) => factsOf(member, "worker")),
      lost: deployment.layout.judged().then(lostOf),
      backupFolder: backupFolder ?? backupFolderOf(pulumi.getStack()),
    };
    const dependsOn = [...controllers, ...workers].flatMap(({ machine }) => machine.ready);
    return declareResource<types.K0sMembershipInputs, types.K0sMembershipOutputs>(
      { type: types.K0S_MEMBERSHIP, name: this.name, inputs, outputs: [] },
      dependingOn({ parent: this, provider: deployment.provider, dependsOn }, after),
    );
  }

  private declareCredentials(
    { deployment, restore }: Shared["args"],
    readiness: InputsOf<types.K0sReadinessInputs>,
    dependsOn: pulumi.Resource[],
  ): pulumi.CustomResource & OutputsOf<types.K0sCredentialsOutputs> {
    const inputs = { ...readiness, endpoint: this.endpoint, today: utcDate(), restore };
    return declareResource<types.K0sCredentialsInputs, types.K0sCredentialsOutputs>(
      { type: types.K0S_CREDENTIALS, name: this.name, inputs, outputs: ["kubeconfig"] },
      { parent: this, provider: deployment.provider, dependsOn, additionalSecretOutputs: ["kubeconfig"] },
    );
  }
}
