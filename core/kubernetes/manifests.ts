import { parseAllDocuments, type ScalarTag, stringify, type Tags } from "yaml";
import { InvalidValue } from "../errors";
import { isRecord } from "../objects";
import type { KubernetesObject } from "./objects";

/** Kubernetes reads YAML 1.1 (`0644` is octal, `yes` is true), but keeps dates and `12:30` as text. */
const KUBERNETES_YAML = {
  version: "1.1",
  uniqueKeys: false,
  stringKeys: true,
  logLevel: "error",
  customTags: (tags: Tags) =>
    tags.filter((tag) => (tag as ScalarTag).format !== "TIME" && !(tag as ScalarTag).tag.endsWith(":timestamp")),
} as const;

/** Every document of a YAML stream that is not empty. */
export function parseDocuments(text: string): unknown[] {
  return parseAllDocuments(text, KUBERNETES_YAML).flatMap((document): unknown[] => {
    const [error] = document.errors;
    if (error) throw new InvalidValue(`not YAML (${error.code}, line ${error.linePos?.[0].line})`, "Correct the file.");
    const value: unknown = document.toJS();
    return value === null ? [] : [value];
  });
}

/** The objects of a YAML stream, with those of each `List` in its place. */
export function parseObjects(text: string): KubernetesObject[] {
  return parseDocuments(text).flatMap(asObjects);
}

export function asObjects(value: unknown): KubernetesObject[] {
  const { apiVersion, kind, metadata, items } = isRecord(value) ? value : {};
  if (typeof kind === "string" && kind.endsWith("List") && Array.isArray(items)) return items.flatMap(asObjects);
  const { name, namespace } = isRecord(metadata) ? metadata : {};
  const whole = [apiVersion, kind, name].every((field) => typeof field === "string" && field !== "");
  if (whole && typeof (namespace ?? "") === "string") return [value as KubernetesObject];
  throw new InvalidValue(
    `holds ${typeof kind === "string" ? `a ${kind}` : "something"} that is not a whole Kubernetes object`,
    "Give each object an apiVersion, a kind and a metadata.name, all as text.",
  );
}

/** YAML that Kubernetes and Helm read back as it was meant. */
export function toYaml(value: unknown): string {
  return stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 });
}
