import * as pulumi from "../../components/sdk";
import { isRecord, mapValues } from "../../core/objects";

/** A shorter secret counts only as a whole value, or it would turn up inside unrelated text. */
const SHORTEST_PART = 6;

/** Makes a function that turns each value holding one of these texts into a Pulumi secret, however deep it lies. */
export function sealer(secrets: readonly string[]): <Value>(value: Value) => Value {
  // Parsers trim what they read, and some SDKs pass structures on as JSON.
  const whole = new Set(secrets.map((secret) => secret.trim()).filter(Boolean));
  const parts = [...whole]
    .filter(({ length }) => length >= SHORTEST_PART)
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1)]);
  const holdsSecret = (text: string): boolean => whole.has(text.trim()) || parts.some((part) => text.includes(part));

  const seal = (value: unknown): unknown => {
    if (typeof value === "string" || typeof value === "number") {
      return holdsSecret(String(value)) ? pulumi.secret(value) : value;
    }
    if (pulumi.Output.isInstance(value)) return value.apply((inner) => pulumi.output(seal(inner)));
    if (Array.isArray(value)) return value.map(seal);
    return isRecord(value) ? mapValues(value, seal) : value;
  };
  return <Value>(value: Value): Value => (whole.size > 0 ? (seal(value) as Value) : value);
}
