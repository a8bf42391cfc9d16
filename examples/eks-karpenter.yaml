# Karpenter starts nodes to fit the pods. Its controller runs on a small group that it does not manage.
config:
  aws:region: eu-west-1
  keelson:clusters:
    elastic:
      kind: eks
      version: "1.35"
      vpc: { cidr: 10.23.0.0/16, zones: 3 }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      nodeGroups:
        system: { instanceTypes: [m7g.large], min: 2, max: 3, taints: [{ key: CriticalAddonsOnly }] }
      addons:
        karpenter:
          nodePools:
            general: { capacity: [spot, on-demand], arch: [amd64, arm64], cpuLimit: 200 }
            batch: { capacity: [spot], labels: { workload: batch }, taints: [{ key: workload, value: batch }] }
        metrics-server: {}
