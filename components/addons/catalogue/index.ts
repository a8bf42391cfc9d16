import type { CatalogueEntry } from "../entry";
import { agones } from "./agones";
import { argoCd } from "./argo-cd";
import { fluentBit } from "./fluent-bit";
import { kubeOpsView } from "./kube-ops-view";
import { localStorage } from "./local-storage";
import { metallb } from "./metallb";
import { metricsServer } from "./metrics-server";
import { prometheus } from "./prometheus";

/** Every add-on, by its name in the stack file. */
export const CATALOGUE = {
  agones,
  "argo-cd": argoCd,
  "fluent-bit": fluentBit,
  "kube-ops-view": kubeOpsView,
  "local-storage": localStorage,
  metallb,
  "metrics-server": metricsServer,
  prometheus,
} satisfies Record<string, CatalogueEntry>;
