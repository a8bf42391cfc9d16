import type { Workload } from "../../kubernetes/workloads";

/** The default StorageClass: encrypted gp3 volumes, each made in the zone of its first pod. */
export function storageWorkload(autoMode = false): Workload {
  const storageClass = {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: "gp3", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    provisioner: autoMode ? "ebs.csi.eks.amazonaws.com" : "ebs.csi.aws.com",
    parameters: { type: "gp3", encrypted: "true" },
    volumeBindingMode: "WaitForFirstConsumer",
    allowVolumeExpansion: true,
  };
  return {
    name: "ebs-storage",
    after: [],
    foundation: true,
    namespaces: [],
    steps: [{ kind: "objects", objects: [storageClass] }],
  };
}
