import { parse, stringify } from "yaml";
import { UserError } from "../errors";
import { daysUntil, readCertificates, RENEW_DAYS } from "./certificates";
import { fieldOf, listOf } from "./spec";

/** Each is the base64 of PEM text, as in a kubeconfig. */
export interface AdminCredentials {
  readonly authority: string;
  readonly certificate: string;
  readonly key: string;
}

export function credentialsIn(kubeconfig: string): AdminCredentials {
  const file: unknown = parse(kubeconfig, { prettyErrors: false });
  const text = (list: string, path: string): string => {
    const value = fieldOf(listOf(file, list)[0], path);
    if (typeof value !== "string") throw new UserError(`the kubeconfig from k0s has no ${path}`);
    return value;
  };
  return {
    authority: text("clusters", "cluster.certificate-authority-data"),
    certificate: text("users", "user.client-certificate-data"),
    key: text("users", "user.client-key-data"),
  };
}

/** Everything is named for the cluster, so that the kubeconfigs of several can be merged. */
export function renderKubeconfig(cluster: string, endpoint: string, credentials: AdminCredentials): string {
  const user = `${cluster}-admin`;
  const file = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: cluster, cluster: { server: endpoint, "certificate-authority-data": credentials.authority } }],
    users: [
      { name: user, user: { "client-certificate-data": credentials.certificate, "client-key-data": credentials.key } },
    ],
    contexts: [{ name: cluster, context: { cluster, user } }],
    "current-context": cluster,
  };
  return stringify(file, { version: "1.1", lineWidth: 0 });
}

export function expiresSoon({ certificate }: AdminCredentials, today: string): boolean {
  return daysUntil(readCertificates(certificate).expiresAt, Date.parse(today)) < RENEW_DAYS;
}
