import { gitOpsField } from "../../core/kubernetes/gitops-settings";
import { overridesField } from "../../core/overrides";
import { flag, hostname } from "./fields";
import { workloadFields } from "./workloads";

/** The fields of every kind of cluster. */
export const clusterFields = {
  protect: flag.default(false).describe("Refuse to delete the cluster, and to delete or rebuild its machines."),
  renamedFrom: hostname.optional().describe("The name that it had before, so that it is not deleted."),
  gitops: gitOpsField,
  overrides: overridesField,
  ...workloadFields,
};
