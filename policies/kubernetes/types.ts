export const KUBERNETES_PROVIDER = "pulumi:providers:kubernetes";
export const HELM_RELEASE = "kubernetes:helm.sh/v3:Release";

/** A release is one resource. A chart is a component, whose objects are judged one by one as well. */
export const HELM_TYPES = [HELM_RELEASE, "kubernetes:helm.sh/v4:Chart"];
