# People sign in through IAM Identity Center. Their groups decide what they may do, and where.
config:
  aws:region: eu-west-1
  keelson:clusters:
    teams:
      kind: eks
      version: "1.35"
      vpc: { cidr: 10.26.0.0/16, zones: 3 }
      endpoint: { publicCidrs: [203.0.113.0/24] }
      nodeGroups:
        general: { instanceTypes: [m7i.large], min: 2, max: 6 }
      sso:
        permissionSets:
          admin: { groups: [Platform], access: admin, sessionHours: 2 }
          shop: { groups: [Shop Developers], access: edit, namespaces: [shop, "shop-*"] }
          read: { groups: [Support, Shop Developers], access: view }
