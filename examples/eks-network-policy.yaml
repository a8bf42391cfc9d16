# The VPC CNI enforces NetworkPolicies. Two namespaces are closed but for DNS, and one path between them is opened.
config:
  aws:region: eu-west-1
  keelson:clusters:
    fenced:
      kind: eks
      version: "1.35"
      vpc: { cidr: 10.27.0.0/16, zones: 3 }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      nodeGroups:
        general: { instanceTypes: [m7i.large], min: 2, max: 6 }
      networkPolicy:
        defaultDeny: [shop, payments]
      manifests:
        shop-to-payments:
          objects:
            - apiVersion: networking.k8s.io/v1
              kind: NetworkPolicy
              metadata: { name: to-payments, namespace: shop }
              spec:
                podSelector: {}
                policyTypes: [Egress]
                egress:
                  - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: payments } } }]
                    ports: [{ port: 8443 }]
            - apiVersion: networking.k8s.io/v1
              kind: NetworkPolicy
              metadata: { name: from-shop, namespace: payments }
              spec:
                podSelector: {}
                policyTypes: [Ingress]
                ingress:
                  - from: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: shop } } }]
                    ports: [{ port: 8443 }]
