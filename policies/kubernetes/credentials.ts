import { type Field, independently } from "../field";
import { KEELSON_PROVIDER } from "../machines/types";
import { defineRule, type Resource } from "../rule";
import { contentsOf } from "./kubeconfig";
import { HELM_RELEASE, KUBERNETES_PROVIDER } from "./types";

const SECRET_TYPES = ["kubernetes:core/v1:Secret", "kubernetes:core/v1:SecretPatch"];
const CREDENTIAL_KEY = /(password|token|api_?key|secret_?access_?key)$/i;
const KUBECONFIG_CREDENTIALS = [
  ["token"],
  ["password"],
  ["client-key-data"],
  ...["id-token", "access-token", "refresh-token", "client-secret"].map((key) => ["auth-provider", "config", key]),
];

export const credentialsAreSecret = defineRule({
  name: "credentials-are-secret",
  description: "Kubeconfigs with credentials, tokens and passwords are Pulumi secrets.",
  levels: { dev: "mandatory", production: "mandatory" },

  check(resource, { report }) {
    eachCredential(resource, (field) => {
      if (field.isSecret || !field.isSet) return;
      if (resource.secretsAreMarked) {
        const fix =
          "Wrap it in `pulumi.secret`. In a stack file, move it to keelson:secrets and write `{ secret: name }`.";
        report(field, "is not a secret, so the state would hold it in plain text", fix);
      } else {
        report(field, "cannot be seen to be a secret", 'Add `"secret-marks": "remediate"` to the policy settings.');
      }
    });
  },
});

function eachCredential({ type, inputs }: Resource, check: (field: Field) => void): void {
  const kubeconfig = inputs.get("kubeconfig");
  const checks: (() => void)[] = [];
  const add = (...keys: string[]): number => checks.push(() => check(inputs.get(...keys)));
  if (type === KUBERNETES_PROVIDER || type === KEELSON_PROVIDER) {
    checks.push(() => !kubeconfig.isSecret && holdsCredentials(kubeconfig) && check(kubeconfig));
  }
  if (type === KEELSON_PROVIDER) {
    add("ssh", "password");
    add("ssh", "privateKey");
  } else if (SECRET_TYPES.includes(type)) {
    for (const data of [inputs.get("data"), inputs.get("stringData")]) {
      if (!data.isSecret)
        checks.push(() =>
          independently(
            ...data.entries().map(
              ([, value]) =>
                () =>
                  check(value),
            ),
          ),
        );
    }
  } else if (type === HELM_RELEASE) {
    add("repositoryOpts", "password");
    checks.push(() => searchValues(inputs.get("values"), check));
  }
  independently(...checks);
}

/** One that only names a command, as those of EKS do, has nothing to hide. */
function holdsCredentials(kubeconfig: Field): boolean {
  const users = contentsOf(kubeconfig).get("users").items();
  return users.some((entry) => KUBECONFIG_CREDENTIALS.some((keys) => entry.get("user", ...keys).isSet));
}

/** A chart's values have no schema that marks credentials, so they are known by their keys. */
function searchValues(values: Field, check: (field: Field) => void): void {
  if (values.isSecret) return;
  if (Array.isArray(values.value)) return values.each((item) => searchValues(item, check));
  const search = ([key, value]: [string, Field]): void => {
    const named = CREDENTIAL_KEY.test(key) && !/^existing/i.test(key);
    if (named && !value.isSecret && value.text() !== undefined && value.flag() === undefined) check(value);
    else searchValues(value, check);
  };
  independently(...values.entries().map((entry) => () => search(entry)));
}
