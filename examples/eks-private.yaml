# A VPC with no NAT or internet gateway. Nodes reach AWS through VPC endpoints; charts and images come from mirrors.
config:
  aws:region: eu-west-1
  keelson:clusters:
    closed:
      kind: eks
      version: "1.35"
      vpc: { cidr: 10.22.0.0/16, zones: 3, internet: false, endpoints: [secretsmanager] }
      # A new VPC has no VPN yet, so the first run comes in by the public endpoint. Once 10.0.0.0/16 has a route
      # here, remove publicCidrs and deploy from there.
      endpoint: { publicCidrs: [203.0.113.0/24], privateCidrs: [10.0.0.0/16] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      nodeGroups:
        general: { instanceTypes: [m7i.large], min: 2, max: 6 }
      chartMirror: https://charts.example.com/mirror
      imageMirror: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/mirror
      addons:
        aws-load-balancer-controller: {}
        aws-for-fluent-bit: {}
        cluster-autoscaler: {}
