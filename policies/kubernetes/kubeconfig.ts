import { parseDocument } from "yaml";
import type { Field } from "../field";

/** What a `kubeconfig` input holds. One that is a file's path has no keys. */
export function contentsOf(kubeconfig: Field): Field {
  const text = kubeconfig.text();
  if (text === undefined) return kubeconfig;
  const document = parseDocument(text, { logLevel: "silent" });
  return kubeconfig.holding(document.errors.length > 0 ? undefined : document.toJS({ maxAliasCount: -1 }));
}
