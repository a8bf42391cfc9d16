/** What the test runs on its cluster, in the namespace of its identity. */
export const NAMESPACE = "trial";

const BUSYBOX = "public.ecr.aws/docker/library/busybox:1.37";
const AWS_CLI = "public.ecr.aws/aws-cli/aws-cli:latest";

const object = (kind: string, name: string, spec: object, metadata = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace: NAMESPACE, labels: { app: name }, ...metadata },
  spec,
});

/** `from` is the one address that the load balancer admits. */
export function workloads({ bucket, text, from }: Record<"bucket" | "text" | "from", string>) {
  const reader = object("Pod", "reader", {
    serviceAccountName: "reader",
    // A new role can take a few seconds to reach STS.
    restartPolicy: "OnFailure",
    containers: [
      {
        name: "main",
        image: AWS_CLI,
        command: ["sh", "-ec", 'aws sts get-caller-identity --query Arn; aws s3 cp "s3://$0/text" -', bucket],
      },
    ],
  });
  const claim = object("PersistentVolumeClaim", "pages", {
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "1Gi" } },
  });
  const serve = 'echo "$0" > /pages/index.html; exec httpd -f -p 8080 -h /pages';
  const web = object("Pod", "web", {
    terminationGracePeriodSeconds: 1,
    volumes: [{ name: "pages", persistentVolumeClaim: { claimName: "pages" } }],
    containers: [
      {
        name: "main",
        image: BUSYBOX,
        command: ["sh", "-ec", serve, text],
        volumeMounts: [{ name: "pages", mountPath: "/pages" }],
      },
    ],
  });
  const balancer = {
    type: "LoadBalancer",
    loadBalancerClass: "service.k8s.aws/nlb",
    loadBalancerSourceRanges: [`${from}/32`],
    selector: { app: "web" },
    ports: [{ port: 80, targetPort: 8080 }],
  };
  const annotations = {
    "service.beta.kubernetes.io/aws-load-balancer-scheme": "internet-facing",
    "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type": "ip",
  };
  return {
    apiVersion: "v1",
    kind: "List",
    items: [reader, claim, web, object("Service", "web", balancer, { annotations })],
  };
}
