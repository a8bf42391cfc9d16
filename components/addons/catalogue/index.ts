import type { CatalogueEntry } from "../entry";
import { agones } from "./agones";
import { argoCd } from "./argo-cd";
import { awsForFluentBit } from "./aws-for-fluent-bit";
import { awsLoadBalancerController } from "./aws-load-balancer-controller";
import { clusterAutoscaler } from "./cluster-autoscaler";
import { externalDns } from "./external-dns";
import { fluentBit } from "./fluent-bit";
import { karpenter } from "./karpenter";
import { kubeOpsView } from "./kube-ops-view";
import { localStorage } from "./local-storage";
import { metallb } from "./metallb";
import { metricsServer } from "./metrics-server";
import { prometheus } from "./prometheus";

/** Every add-on, by its name in the stack file. */
export const CATALOGUE = {
  agones,
  "argo-cd": argoCd,
  "aws-for-fluent-bit": awsForFluentBit,
  "aws-load-balancer-controller": awsLoadBalancerController,
  "cluster-autoscaler": clusterAutoscaler,
  "external-dns": externalDns,
  "fluent-bit": fluentBit,
  karpenter,
  "kube-ops-view": kubeOpsView,
  "local-storage": localStorage,
  metallb,
  "metrics-server": metricsServer,
  prometheus,
} satisfies Record<string, CatalogueEntry>;
