/** What the plugin finds out for the checks before an upgrade or an adoption. The AWS provider has no look-up for these. */
import type { AwsLogin } from "../eks/kubeconfig";

export interface AwsCaller extends AwsLogin {
  readonly region: string;
}

interface MayFail {
  /** Why there is no answer. */
  readonly failure?: string;
}

/** The plugin function that answers with `Insights`. */
export const READ_INSIGHTS = "keelson:eks:readInsights";

export interface ClusterQuestion extends AwsCaller {
  readonly cluster: string;
}

export interface Insight {
  readonly name: string;
  readonly status: string;
  readonly kubernetesVersion?: string;
  readonly reason?: string;
  readonly recommendation?: string;
  /** The APIs and resources that it is about. */
  readonly subjects: readonly string[];
}

export interface Insights extends MayFail {
  /** Those on upgrades that are not passing. */
  readonly insights?: readonly Insight[];
}

/** The plugin function that answers with `OfferedVersions`. */
export const LIST_ADDON_VERSIONS = "keelson:eks:listAddonVersions";

export interface AddonQuestion extends AwsCaller {
  readonly addon: string;
  readonly kubernetesVersion: string;
}

export interface OfferedVersions extends MayFail {
  /** Left out, it rules out no version. */
  readonly versions?: readonly string[];
}

/** The plugin function that takes a kubeconfig, and answers with `FargatePods`. */
export const LIST_FARGATE_PODS = "keelson:eks:listFargatePods";

export interface FargatePods extends MayFail {
  /** Each is named `namespace/name`. */
  readonly pods?: readonly { readonly name: string; readonly kubelet: string }[];
}

/** The plugin function that answers with a cluster's `SecretsKey`. */
export const READ_SECRETS_KEY = "keelson:eks:readSecretsKey";

export interface SecretsKey {
  readonly keyArn?: string;
}

/** Records which parts of a running cluster the stack has taken over, and refuses those that differ from it. */
export const ADOPTION = "keelson:eks:Adoption";

export interface Difference {
  /** The part that it concerns. */
  readonly part: string;
  /** It is refused even after the part is adopted, since Keelson cannot make that change. */
  readonly lasting: boolean;
  /** The key, both values, and what to write. */
  readonly text: string;
}

export interface AdoptionInputs {
  /** Its name in AWS. */
  readonly cluster: string;
  /** What the stack calls it. The URNs of all that is adopted follow from this. */
  readonly entry: string;
  readonly parts: readonly string[];
  readonly differences: readonly Difference[];
}
