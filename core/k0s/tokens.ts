import { gunzipSync, gzipSync } from "node:zlib";
import { stringify } from "yaml";
import { UserError } from "../errors";
import type { K0sRole } from "../resources/k0s";

/** The id by which a join token is revoked. A token is the base64 of a gzipped kubeconfig. */
export function tokenIdOf(token: string): string {
  const id = /^\s*token: "?([a-z0-9]{6})\.[a-z0-9]{16}"?$/m.exec(unpack(token))?.[1];
  if (!id) throw new UserError("k0s printed something that is not a join token");
  return id;
}

function unpack(token: string): string {
  try {
    return gunzipSync(Buffer.from(token, "base64")).toString();
  } catch {
    return "";
  }
}

/**
 * A well-formed token that opens nothing. Some k0s versions need one to restart, and a controller that has one
 * fails when it loses its data, where one without would start a second cluster.
 */
export function spentToken(role: K0sRole): string {
  const user = role === "controller" ? "controller-bootstrap" : "kubelet-bootstrap";
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "k0s", cluster: { server: "https://127.0.0.1:1" } }],
    contexts: [{ name: "k0s", context: { cluster: "k0s", user } }],
    "current-context": "k0s",
    users: [{ name: user, user: { token: "spent0.0000000000000000" } }],
  };
  return gzipSync(stringify(kubeconfig)).toString("base64");
}
