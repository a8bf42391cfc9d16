import { printable } from "../../provider/printable";
import { columns, counted } from "../text";
import type { Finding } from "./check";

const MARKS = { ok: "ok", warning: "warning", failed: "FAILED", skipped: "skipped" } as const;

/** A line for each finding, with its fix below it. */
export function formatFindings(findings: readonly Finding[]): string {
  const oneLine = (text: string): string => text.trim().replace(/\s*\n\s*/g, " ");
  const rows = findings.flatMap(({ status, subject, check, detail, fix }) => [
    [MARKS[status], subject, check, oneLine(detail)],
    ...(fix ? [["", "", "", `Fix: ${fix}`]] : []),
  ]);
  return printable(columns(rows).join("\n"));
}

export function summarize(findings: readonly Finding[]): string {
  const count = (wanted: Finding["status"]): number => findings.filter(({ status }) => status === wanted).length;
  const others = [`${count("failed")} failed`, counted(count("warning"), "warning"), `${count("skipped")} skipped`];
  return `${count("ok")} passed, ${others.join(", ")}.`;
}
