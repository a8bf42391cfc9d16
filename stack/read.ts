import * as z from "zod";
import { isRecord, mapValues, sortedByKey } from "../core/objects";
import { CHECKS } from "./checks";
import { withNodeUserData } from "./eks/user-data";
import { withSharedFiles } from "./extends";
import { chooseFrom, type Mistake, Report, StackMistakes } from "../core/mistakes";
import type { Stack, StackSource } from "./model";
import { parseEntry } from "../core/parse";
import { resolveAccess } from "./resolve/access";
import { resolveMachines } from "./resolve/machines";
import { withSubnets } from "./resolve/networks";
import { planCluster } from "./resolve/workloads";
import { type Sections, stackFileKeys, stackSchema } from "./schema";
import { readSecrets, secureValueFix, substituteSecrets } from "./secrets";
import { checkNamespaces, readValues } from "./values";

const NAMESPACE = "keelson:";
/** Pulumi hands all configuration to the program in one environment variable, which Linux limits to this. */
const MAX_CONFIG_BYTES = 128 * 1024 - "PULUMI_CONFIG=".length - 1;

/** Validates and resolves a stack. Throws `StackMistakes` with everything that is wrong. */
export function readStack(own: StackSource): Stack {
  refuseTooLarge(own);
  const source = withSharedFiles(own);
  const report = new Report(source.lineOf, source.fileOf);
  report.warnings.push(...(source.warnings ?? []));

  const { sections, names } = readSections(source, report);
  const { project, stack: name, root } = source;
  const base = { ...sections, networks: withSubnets(sections, name), project, stack: name, root, declared: names };
  const { machines, groups } = resolveMachines(base, report);
  const unplanned: Stack = {
    ...base,
    clusters: withNodeUserData(sections.clusters, root, report),
    access: resolveAccess(sections.access, root, report),
    machines,
    groups,
    declared: { ...names, machines: [...new Set([...names.machines, ...Object.values(groups).flat()])] },
    otherConfig: Object.fromEntries(Object.entries(source.config).filter(([key]) => !key.startsWith(NAMESPACE))),
    warnings: report.warnings,
    file: source.file,
    plans: {},
  };
  const stack = {
    ...unplanned,
    plans: mapValues(sections.clusters, (_, name) => planCluster(unplanned, name, report)),
  };
  for (const check of CHECKS) check(stack, report);
  for (const list of [report.mistakes, report.warnings]) list.sort(byPlace);
  if (report.mistakes.length === 0) return stack;
  throw new StackMistakes(report.mistakes, source.file);
}

function byPlace(a: Mistake, b: Mistake): number {
  return (a.file ?? "").localeCompare(b.file ?? "") || (a.line ?? 0) - (b.line ?? 0);
}

function readSections(source: StackSource, report: Report): { sections: Sections; names: Stack["declared"] } {
  const known = Object.keys(stackFileKeys.shape).map((section) => NAMESPACE + section);
  for (const key of Object.keys(source.config).filter((key) => key.startsWith(NAMESPACE))) {
    const section = key.slice(NAMESPACE.length);
    if (!known.includes(key)) report.mistake([section], undefined, "unknown key", chooseFrom(key, known));
    else if (section !== "secrets" && source.decryptedKeys?.includes(key)) {
      report.mistake([section], undefined, "holds a secure: value, which belongs in keelson:secrets", secureValueFix());
      report.settle([section]);
    }
  }

  checkNamespaces(source, Object.keys(stackSchema.shape), report);

  const secrets = readSecrets(source.config[`${NAMESPACE}secrets`], source.decryptedKeys !== undefined, report);
  const sections: Record<string, unknown> = { secrets };
  const names: Record<string, string[]> = {};
  for (const [section, schema] of Object.entries<z.ZodType>(stackSchema.shape)) {
    if (section === "secrets") continue;
    const given = readValues(source.config[NAMESPACE + section] ?? {}, [section], source, report);
    const raw = substituteSecrets(given, [section], secrets, report);
    if (schema instanceof z.ZodRecord) {
      names[section] = isRecord(raw) ? Object.keys(raw).sort() : [];
      sections[section] = readEntries(schema, raw, section, report);
    } else sections[section] = parseEntry(schema, raw, [section], report) ?? schema.safeParse({}).data;
  }
  return { sections: sections as Sections, names: names as unknown as Stack["declared"] };
}

/** Sorted by name, because the engine forgets the order in the file. */
function readEntries(schema: z.ZodRecord, raw: unknown, section: string, report: Report): Record<string, unknown> {
  if (!isRecord(raw)) {
    report.mistake([section], raw, "expected a map from names to entries", "Write each entry as `name: { … }`.");
    return {};
  }
  const entries = Object.entries(sortedByKey(raw)).map(([name, value]) => {
    const entry = parseEntry(
      schema.valueType as z.ZodType,
      value === null || value === "" ? {} : value,
      [section, name],
      report,
    );
    const [issue] = z.safeParse(schema.keyType, name).error?.issues ?? [];
    if (issue?.code === "custom") report.mistake([section, name], name, issue.message, String(issue.params?.fix));
    return [name, entry] as const;
  });
  return Object.fromEntries(entries.filter(([, entry]) => entry !== undefined));
}

/** Past Pulumi's limit nothing else matters, and reading on could take long. Shared files do not pass through Pulumi. */
function refuseTooLarge({ config, file, lineOf }: StackSource): void {
  // Each value is JSON inside JSON, and Go escapes <, > and & in both.
  const asGo = (value: unknown): string => JSON.stringify(value ?? "").replace(/[<>&]/g, "\\u0000");
  const sizes = Object.entries(config).map(([key, value]) => ({
    key,
    bytes: Buffer.byteLength(asGo(key) + asGo(typeof value === "object" ? asGo(value) : value)) + 2,
  }));
  const total = sizes.reduce((sum, { bytes }) => sum + bytes, 1);
  const [largest] = sizes.sort((a, b) => b.bytes - a.bytes);
  if (!largest || total <= MAX_CONFIG_BYTES) return;
  const report = new Report(lineOf);
  report.mistake(
    [largest.key],
    undefined,
    `the configuration takes ${Math.ceil(total / 1024)} KiB, and Pulumi can pass 128 KiB to a program`,
    "Use `count` for machines that are alike, move long texts into files, or split the stack.",
  );
  throw new StackMistakes(report.mistakes, file);
}
