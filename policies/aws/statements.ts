import { isRecord } from "../../core/objects";
import type { Field } from "../field";
import type { Report } from "../rule";
import { matches } from "../wildcard";

/**
 * Checks each statement of an IAM document that allows something. The document is JSON text or an object, and each
 * of its lists may be written as a single value.
 */
export function eachAllow(document: Field, report: Report, check: (statement: Field) => void): void {
  if (!document.isSet) return;
  const parsed = document.json();
  if (!isRecord(parsed.value)) return report(document, "is not a JSON policy document", "Correct its syntax.");
  parsed.get("Statement").each((statement) => {
    if (statement.get("Effect").text()?.toLowerCase() !== "deny") check(statement);
  });
}

/** IAM ignores case in the names of actions. */
export function coversAction(statement: Field, action: string): boolean {
  const lists = (key: string): boolean =>
    statement
      .get(key)
      .texts()
      .some((pattern) => matches(pattern.toLowerCase(), action.toLowerCase()));
  return statement.get("NotAction").isSet ? !lists("NotAction") : lists("Action");
}
