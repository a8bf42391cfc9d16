/** The charts of the add-on tests. None has a pod that must run, since the lab's cluster has no nodes. */
import { stringify } from "yaml";
import { testChart } from "../../support/charts";

const settings = `apiVersion: v1
kind: ConfigMap
metadata: { name: "{{ .Release.Name }}" }
data:
  version: "{{ .Chart.Version }}"
  values: {{ toJson .Values | quote }}
`;

function definition(kind: string, scope: string, fields: string[]) {
  const plural = `${kind.toLowerCase()}s`;
  const spec = { type: "object", properties: Object.fromEntries(fields.map((field) => [field, { type: "string" }])) };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.lab.test` },
    spec: {
      group: "lab.test",
      scope,
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
}

const webhook = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: gadgets }
webhooks:
  - name: gadgets.lab.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: { url: "{{ .Values.webhook }}", caBundle: "{{ b64enc .Values.ca }}" }
    rules: [{ apiGroups: [lab.test], apiVersions: [v1], resources: [gadgets], operations: [CREATE, DELETE] }]
`;

/** Defines Widgets, with these fields, and cluster-wide Gadgets, which its webhook must approve. */
export const operator = (version: string, fields: string[]) =>
  testChart("operator", version, {
    "crds/all.yaml": [definition("Widget", "Namespaced", fields), definition("Gadget", "Cluster", ["size"])].join(
      "---\n",
    ),
    "templates/settings.yaml": settings,
    "templates/webhook.yaml": webhook,
  });

const library = testChart(
  "common",
  "1.0.0",
  {
    "templates/_all.tpl": `{{- define "common.all" }}
apiVersion: v1
kind: ServiceAccount
metadata: { name: from-library }
---
apiVersion: v1
kind: Service
metadata: { name: from-library }
spec: { ports: [{ port: 80 }] }
{{- end }}`,
  },
  { type: "library" },
);

/** Built on a library chart that names no namespace. It has a Widget. */
export const app = testChart(
  "app",
  "1.0.0+build.7",
  {
    "charts/common-1.0.0.tgz": library.archive,
    "templates/all.yaml": '{{ include "common.all" . }}',
    "templates/settings.yaml": settings,
    "templates/widget.yaml":
      "apiVersion: lab.test/v1\nkind: Widget\nmetadata: { name: app }\nspec: {{ toJson .Values.widget }}\n",
  },
  { dependencies: [{ name: "common", version: "1.0.0" }] },
);

/** With `hang: true` it has a Service that never gets an address, so Helm waits. */
export const plain = testChart("plain", "1.0.0", {
  "templates/settings.yaml": settings,
  "templates/hang.yaml": `{{- if .Values.hang }}
apiVersion: v1
kind: Service
metadata: { name: "{{ .Release.Name }}" }
spec: { type: LoadBalancer, ports: [{ port: 80 }] }
{{- end }}`,
});
