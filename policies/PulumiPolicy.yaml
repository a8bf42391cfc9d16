description: Rules for KVM, ESXi, k0s, Kubernetes and AWS
runtime:
  name: nodejs
  options:
    typescript: false
