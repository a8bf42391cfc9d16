# Two versions side by side on one VPC and hosted zone. Move traffic with the weights, then delete blue.
config:
  aws:region: eu-west-1
  keelson:clusters:
    blue:
      kind: eks
      version: "1.35"
      vpc: { name: shop, cidr: 10.25.0.0/16, zones: 3 }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      nodeGroups:
        general: { instanceTypes: [m7i.large], min: 2, max: 6 }
      addons:
        aws-load-balancer-controller: {}
        external-dns: { domain: apps.example.com }
      traffic:
        weight: 90
        hosts:
          shop.apps.example.com: { namespace: shop, service: storefront }
    green:
      kind: eks
      version: "1.36"
      vpc: { name: shop, cidr: 10.25.0.0/16, zones: 3 }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      nodeGroups:
        general: { instanceTypes: [m7i.large], min: 2, max: 6 }
      addons:
        aws-load-balancer-controller: {}
        external-dns: { domain: apps.example.com }
      traffic:
        weight: 10
        hosts:
          shop.apps.example.com: { namespace: shop, service: storefront }
