import type { Candidate, Verdict } from "../../core/erasing";
import { formatBytes, formatMiB, MIB } from "../../core/sizes";
import type { Forecast, PlannedStep } from "../../provider/erasing/forecast";
import { columns } from "../text";

export type HostForecast = Forecast & { readonly host: string };

/** What will be erased, by name and size, and then what will be kept and why. */
export function planText(forecasts: readonly HostForecast[]): string {
  const rows = (fate: Verdict["fate"]): string[][] =>
    forecasts.flatMap(({ host, verdicts }) =>
      verdicts
        .filter(([, verdict]) => verdict.fate === fate)
        .map(([candidate, verdict]) => [...rowOf(host, candidate), "reason" in verdict ? `(${verdict.reason})` : ""]),
    );
  const unasked = forecasts.flatMap(({ host, unknown }) => unknown.flatMap(([step]) => storedRow(host, step)));
  const reasons = new Set(forecasts.flatMap(({ unknown }) => unknown.map(([, reason]) => reason)));
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [];
  const erased = rows("erase");
  return [
    ...(erased.length + unasked.length === 0 ? ["Nothing will be erased."] : []),
    ...section("Will be erased:", columns(erased)),
    ...section("May be erased, by what the state says:", columns(unasked)),
    ...section("Will be kept:", columns(rows("keep"))),
    ...section("The plan could not look at everything:", [...reasons]),
    "",
  ].join("\n");
}

function rowOf(host: string, { label, bytes, files }: Candidate): string[] {
  const size = bytes === undefined ? "" : bytes < MIB ? `${Math.ceil(bytes / 1024)} KiB` : formatBytes(bytes);
  return [label, size, `${host}:${files.join(" ")}`];
}

function storedRow(host: string, { olds, news }: PlannedStep): string[][] {
  const { name, machine, diskMiB, sizeMiB, retain, generation } = olds;
  if (typeof diskMiB === "number" && (!news || news.generation !== generation)) {
    return [[`the root disk of ${String(name)}`, formatMiB(diskMiB), host]];
  }
  const isDisk = typeof sizeMiB === "number" && !retain && !news;
  return isDisk ? [[`the data disk ${String(name)} of ${String(machine)}`, formatMiB(sizeMiB), host]] : [];
}
