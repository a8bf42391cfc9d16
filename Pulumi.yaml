name: keelson
description: Machines, Kubernetes clusters and add-ons from one stack file
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --require ./bin/typescript.js
main: index.ts
plugins:
  providers:
    - name: keelson
      path: ./bin
config:
  pulumi:disable-default-providers:
    value: [kubernetes]
