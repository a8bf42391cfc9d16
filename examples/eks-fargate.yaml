# No EC2 nodes: every pod, CoreDNS included, runs on Fargate and logs to CloudWatch.
config:
  aws:region: eu-west-1
  keelson:clusters:
    serverless:
      kind: eks
      version: "1.35"
      vpc: { cidr: 10.21.0.0/16, zones: 2, nat: single }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      fargate:
        profiles:
          system: { namespaces: [kube-system] }
          apps: { namespaces: [apps, "team-*"] }
      addons:
        aws-load-balancer-controller: {}
        metrics-server: {}
