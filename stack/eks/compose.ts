import { declareEks } from "../../components/eks/declare";
import type { Overrides } from "../../components/overrides";
import { offlineSurvey } from "../../core/eks/survey";
import { own } from "../../core/objects";
import type { ComposedCluster, Composition } from "../compose/composition";
import { eksClusters, loginOf, namedEks } from "./resolve";
import type { EksClusterSpec } from "./schema";

export function composeEks(
  key: string,
  spec: EksClusterSpec,
  { stack, deployment, aws }: Composition,
  overrides?: Readonly<Record<string, Overrides>>,
): ComposedCluster {
  const survey = own(aws?.surveys ?? {}, key) ?? offlineSurvey(String(stack.otherConfig["aws:region"]));
  return declareEks(namedEks(stack, key, spec), {
    deployment,
    survey,
    login: loginOf(stack),
    clusters: eksClusters(stack),
    overrides,
  });
}
