/** The real programs of the lab. Each function installs one on first use, and gives the folder that holds it. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pulumiFromGo } from "../../../cli/engine/pulumi-sources";
import { addLanguageHost } from "../../../cli/language-host/install";
import { conda, goBuild } from "./installers";

/** The Pulumi CLI that the lab uses unless told otherwise. */
export const pulumiCli = () => goBuild(pulumiFromGo, addLanguageHost);

/** The oldest Pulumi CLI that Keelson supports, which is the one that an offline start installs. */
export async function oldPulumiCli() {
  const folder = await conda("pulumi-core", ["pulumi-core=3.125.0"]);
  if (!existsSync(join(folder, "pulumi-analyzer-policy"))) addLanguageHost(folder);
  return folder;
}

export const etcd = () =>
  goBuild({ name: "etcd", module: "go.etcd.io/etcd/server/v3@v3.6.17", package: "go.etcd.io/etcd/server/v3" });

/** Pulumi's Kubernetes provider. Its own main needs a generated schema, which only `import` and `get` read. */
export const kubernetesProvider = () =>
  goBuild({
    name: "pulumi-resource-kubernetes",
    module: "github.com/pulumi/pulumi-kubernetes/provider/v4@v4.0.0-20260115033456-f47bc2d6f199",
    source: `package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() { provider.Serve("kubernetes", "4.34.2", []byte("{}"), nil) }
`,
  });

/** kube-apiserver, kube-controller-manager, kube-scheduler and kubectl. */
export const kubernetes = () => conda("kubernetes", ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3"]);

/** kubelet and kube-proxy, with the CNI plugins in `../lib/cni`. */
export const kubernetesNode = () => conda("kubernetes-node", ["kubernetes-node=1.34.3", "cni-plugins=1.3.0"]);

export const helm = () => conda("helm", ["kubernetes-helm=3"]);
