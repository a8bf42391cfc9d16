# Pulumi makes the cluster, its roles and Argo CD. Argo CD makes the rest, from Git.
config:
  aws:region: eu-west-1
  keelson:secrets:
    # Set yours with: pulumi config set --secret --path keelson:secrets.gitToken
    gitToken: replace-me
  keelson:clusters:
    delivery:
      kind: eks
      version: "1.35"
      vpc: { cidr: 10.24.0.0/16, zones: 3 }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      admins: ["arn:aws:iam::111122223333:role/platform"]
      nodeGroups:
        general: { instanceTypes: [m7i.large], min: 2, max: 6 }
      identities:
        reports:
          namespace: apps
          policies:
            read: [{ Action: "s3:GetObject", Resource: "arn:aws:s3:::example-reports/*" }]
      addons:
        argo-cd: {}
        aws-load-balancer-controller: {}
      gitops:
        repository: https://git.example.com/platform/clusters.git
        path: clusters/delivery
        revision: main
        password: { secret: gitToken }
        labels: { environment: production }
