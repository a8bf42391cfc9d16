import { existsSync, readFileSync } from "node:fs";

export interface Step {
  /** `create`, `update`, `delete`, `replace`, `same` and so on. After a refresh: what it found. */
  readonly op: string;
  readonly urn: string;
  readonly type: string;
  readonly name: string;
  /** The properties that differ. */
  readonly diffs: string[];
  readonly failed: boolean;
}

export interface Events {
  /** Every step, in the order in which they began. */
  readonly steps: Step[];
  /** The steps other than `same` and `read`. */
  readonly changed: Step[];
  /** The engine's own count of each operation, without `same`: `{}` when nothing changed. */
  readonly changes: Record<string, number>;
  readonly errors: string[];
  readonly warnings: string[];
  /** The engine's events, as it logged them. */
  readonly events: any[];
}

/** Reads a `--event-log` file. Of a preview followed by an update, it keeps the update. */
export function readEvents(file: string): Events {
  // A killed engine may leave half a line at the end.
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  const all = lines.map((line) => JSON.parse(line));
  const events = all.slice(
    Math.max(
      0,
      all.findLastIndex((event) => event.preludeEvent),
    ),
  );

  const steps = stepsOf(events);
  const counts = events.findLast((event) => event.summaryEvent)?.summaryEvent.resourceChanges ?? {};
  const { same, ...changes } = counts;
  const messages = (severity: string) =>
    events
      .filter((event) => event.diagnosticEvent?.severity === severity)
      .map((event) => plain(event.diagnosticEvent.message));
  return {
    steps,
    changed: steps.filter((step) => !["same", "read", "refresh"].includes(step.op)),
    changes,
    errors: messages("error"),
    warnings: messages("warning"),
    events,
  };
}

function stepsOf(events: any[]) {
  const steps: Step[] = [];
  for (const { resourcePreEvent: began, resOutputsEvent: ended, resOpFailedEvent: failed } of events) {
    const metadata = (began ?? ended ?? failed)?.metadata;
    if (!metadata) continue;
    const { op, urn, type } = metadata;
    const diffs = metadata.diffs ?? Object.keys(metadata.detailedDiff ?? {});
    const step = { op, urn, type, name: urn.split("::").slice(3).join("::"), diffs, failed: Boolean(failed) };
    const open = steps.findLastIndex((other) => other.urn === urn && [op, "refresh"].includes(other.op));
    if (began) steps.push(step);
    else if (open >= 0) steps[open] = step;
  }
  return steps;
}

/** Takes out the engine's colour marks. */
const plain = (message: string) => message.replace(/<\{%.*?%\}>/g, "").trimEnd();
