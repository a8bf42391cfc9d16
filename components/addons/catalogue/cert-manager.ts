import * as z from "zod";
import { objectName } from "../../../core/kubernetes/fields";
import { sortedByKey } from "../../../core/objects";
import { portIn, runsOnFargate } from "../aws";
import { defineAddon } from "../entry";
import { checkIssuer, issuerSchema } from "../issuer-fields";
import { issuerObjects } from "../issuers";

/** Certificates for Ingresses and for `Certificate` objects, from the issuers that it is given. */
export const certManager = defineAddon({
  chart: { repository: "oci://quay.io/jetstack/charts", name: "cert-manager", version: "v1.21.1" },
  namespace: "cert-manager",
  foundation: true,
  options: {
    issuers: z.record(objectName, issuerSchema).default({}).describe("ClusterIssuers, by name."),
  },

  check({ issuers }, { at, report }) {
    for (const [name, issuer] of Object.entries(issuers)) checkIssuer(issuer, [...at, "issuers", name], report);
  },

  plan({ issuers }, { cluster, namespace }) {
    const all = Object.entries(sortedByKey(issuers)).map(([name, issuer]) => issuerObjects(name, issuer, namespace));
    return {
      values: {
        // The chart keeps them when it is removed, and with them every Certificate.
        crds: { enabled: true },
        ...(runsOnFargate({ cluster, namespace }) && { webhook: { securePort: 10260 } }),
      },
      ports: (values) =>
        runsOnFargate({ cluster, namespace }) ? {} : { webhooks: [portIn(values, "webhook.securePort", 10250)] },
      objects: [
        all.flatMap(({ inputs }) => inputs),
        all.flatMap(({ roots = [] }) => roots),
        all.map(({ issuer }) => issuer),
      ],
    };
  },
});
