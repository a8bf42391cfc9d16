import { messageOf } from "../../core/errors";
import { type Cause, formatCause, type ObjectName } from "../../core/kubernetes/causes";
import { namespacePath } from "./cluster";
import { type ClusterReader, listAll } from "./reader";
import { isSecretName, redact } from "./redact";

const [LOG_LINES, LOG_WIDTH] = [8, 300];

/** A cause in one line, with nothing that a container wrote. */
export function summarizeCause(cause: Cause, secrets: readonly string[] = []): string {
  return redact(formatCause(cause), secrets).replace(/\s+/g, " ");
}

/** A cause with the last event and the last log lines that belong to it, and with every known secret masked. */
export async function describeCause(
  reader: ClusterReader,
  cause: Cause,
  given: readonly string[] = [],
): Promise<string> {
  const [events, held] = await Promise.all([
    lastEvents(reader, cause).catch(() => []),
    cause.log ? secretsWithinReach(reader, cause.object).catch(() => undefined) : [],
  ]);
  if (!held) return `${summarizeCause(cause, given)}\n  Its log is left out, since the secrets to mask cannot be read.`;
  const secrets = [...given, ...held];
  const log = await lastLogLines(reader, cause, secrets);
  const lastWords = cause.lastWords ? [`Its last words: ${cause.lastWords.trim()}`] : [];
  return [...[formatCause(cause), ...events, ...lastWords].map((line) => redact(line, secrets)), ...log].join("\n  ");
}

/** Only events tell why a claim is not bound, a volume not mounted, or a probe not passed. */
async function lastEvents(reader: ClusterReader, { object, claims, detail }: Cause): Promise<string[]> {
  if (detail && !claims) return [];
  const about = claims?.map((name) => ({ kind: "PersistentVolumeClaim", name })) ?? [object];
  const lines = about.map(async ({ kind, name }) => {
    const selector = `involvedObject.kind=${kind},involvedObject.name=${name}`;
    const events = await listAll(reader, "events", object.namespace, selector);
    const last = events.find(({ type }) => type === "Warning") ?? events[0];
    return last ? `${claims ? `Claim ${name}` : "Its last event"}: ${last.message?.trim()}` : [];
  });
  return (await Promise.all(lines)).flat();
}

/** Every Secret of the pod's namespace, and each of its variables whose name suggests one. */
async function secretsWithinReach(reader: ClusterReader, { name, namespace }: ObjectName): Promise<string[]> {
  const [secrets, [pod]] = await Promise.all([
    listAll(reader, "secrets", namespace, "type!=helm.sh/release.v1"),
    listAll(reader, "pods", namespace, `metadata.name=${name}`),
  ]);
  const variables = [...(pod?.spec?.initContainers ?? []), ...(pod?.spec?.containers ?? [])].flatMap(
    ({ env }) => env ?? [],
  );
  return [
    ...secrets.flatMap(({ data }) => Object.values(data ?? {})).map((data) => Buffer.from(data, "base64").toString()),
    ...variables.flatMap((variable) => (isSecretName(variable.name) ? (variable.value ?? []) : [])),
  ];
}

async function lastLogLines(reader: ClusterReader, { object, log }: Cause, secrets: string[]): Promise<string[]> {
  if (!log) return [];
  const query = new URLSearchParams({ ...log, previous: String(log.previous), tailLines: String(LOG_LINES) });
  try {
    const text = await reader.text(`${namespacePath(object.namespace ?? "", "pods", object.name, "log")}?${query}`);
    const lines = redact(text, secrets).split("\n").filter(Boolean);
    if (lines.length === 0) return ["Its log is empty."];
    return ["Its last log lines:", ...lines.map((line) => `  ${line.slice(0, LOG_WIDTH)}`)];
  } catch (error) {
    return [`Its log cannot be read: ${redact(messageOf(error), secrets)}`];
  }
}
