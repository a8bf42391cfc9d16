import { mergeValues } from "../kubernetes/values";
import type { Values } from "../kubernetes/workloads";
import { own } from "../objects";

/** For each add-on, the chart's values that name a registry or an image, and their defaults. */
const IMAGES: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  agones: { "agones.image.registry": "us-docker.pkg.dev/agones-images/release" },
  "argo-cd": {
    "global.image.repository": "quay.io/argoproj/argocd",
    "dex.image.repository": "ghcr.io/dexidp/dex",
    "redis.image.repository": "ecr-public.aws.com/docker/library/redis",
  },
  "aws-for-fluent-bit": { "image.repository": "public.ecr.aws/aws-observability/aws-for-fluent-bit" },
  "aws-load-balancer-controller": { "image.repository": "public.ecr.aws/eks/aws-load-balancer-controller" },
  "cluster-autoscaler": { "image.repository": "registry.k8s.io/autoscaling/cluster-autoscaler" },
  "external-dns": { "image.repository": "registry.k8s.io/external-dns/external-dns" },
  karpenter: { "controller.image.repository": "public.ecr.aws/karpenter/controller" },
  "metrics-server": { "image.repository": "registry.k8s.io/metrics-server/metrics-server" },
  prometheus: {
    "server.image.repository": "quay.io/prometheus/prometheus",
    "configmapReload.prometheus.image.repository": "quay.io/prometheus-operator/prometheus-config-reloader",
    "alertmanager.image.repository": "quay.io/prometheus/alertmanager",
    "kube-state-metrics.image.registry": "registry.k8s.io",
    "prometheus-node-exporter.image.registry": "quay.io",
    "prometheus-pushgateway.image.repository": "quay.io/prometheus/pushgateway",
  },
};

/** Values that send an add-on's image pulls to a mirror; nothing for an add-on whose images are not known here. */
export function mirroredImages(addon: string, mirror: string): Values | undefined {
  const images = own(IMAGES, addon);
  const nested = (path: string, image: string): Values =>
    path.split(".").reduceRight<unknown>((value, key) => ({ [key]: value }), `${mirror}/${image}`) as Values;
  return images && Object.entries(images).reduce((all, [path, image]) => mergeValues(all, nested(path, image)), {});
}

/** The values that lie between the catalogue's and the user's. */
export function mirrorValues(addon: string, mirror: string | undefined): Values {
  return (mirror && mirroredImages(addon, mirror)) || {};
}

const PUBLIC_HOSTS = [
  "github.com",
  "github.io",
  "githubusercontent.com",
  "gitlab.com",
  "bitbucket.org",
  "codeberg.org",
  "dev.azure.com",
  "docker.io",
  "ghcr.io",
  "quay.io",
  "gcr.io",
  "k8s.io",
  "public.ecr.aws",
];

/** Whether a Git URL or image name points at a well-known service on the internet. */
export function isOnInternet(location: string): boolean {
  const host = /^(?:\w+:\/\/)?(?:[^@/]*@)?([^:/]*)/.exec(location.toLowerCase())?.[1];
  return PUBLIC_HOSTS.some((known) => `.${host}`.endsWith(`.${known}`));
}
