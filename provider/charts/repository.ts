import { parse } from "yaml";
import * as z from "zod";
import { UserError } from "../../core/errors";
import type { RemoteChart, Repository } from "../../core/kubernetes/charts";
import { basicAuthorization, displayUrl, fetchText, type HttpOptions } from "../http";

/** Where a chart's archive is, as its repository tells it. */
export interface Located {
  readonly url: string;
  readonly digest?: string;
  readonly options: HttpOptions;
}

const entriesSchema = z.record(z.string(), z.unknown());
const versionsSchema = z.array(
  z.object({ version: z.string(), urls: z.array(z.string()).optional(), digest: z.string().optional() }),
);

/** Looks a chart up in the `index.yaml` of an HTTP repository. */
export async function locateInRepository(
  chart: RemoteChart,
  repository: Repository,
  base: HttpOptions,
): Promise<Located> {
  const { username, password = "" } = repository;
  const signedIn = username ? { ...base, headers: { authorization: basicAuthorization(username, password) } } : base;
  const indexUrl = new URL(`${repository.url}/index.yaml`);
  const entry = findInIndex(await fetchText(indexUrl.href, signedIn), chart, displayUrl(indexUrl));

  let url = new URL(entry.url, indexUrl);
  if (url.protocol === "oci:") return { url: url.href, options: base };
  // A copied index still points at the original, which a closed network cannot reach.
  if (repository.mirrored && url.origin !== indexUrl.origin)
    url = new URL(`./${url.pathname.split("/").pop()}`, indexUrl);
  const hex = /^(?:sha256:)?([0-9a-f]{64})$/i.exec(entry.digest ?? "")?.[1];
  return { url: url.href, digest: hex && `sha256:${hex}`, options: url.origin === indexUrl.origin ? signedIn : base };
}

function findInIndex(index: string, { name, version }: RemoteChart, source: string): { url: string; digest?: string } {
  const entries = parseEntries(sectionOf(index, name) ?? "") ?? parseEntries(index);
  if (!entries) throw new UserError(`${source} is not the index of a chart repository.`);
  const versions = versionsSchema.safeParse(entries[name]).data;
  if (!versions) throw new UserError(`not in the index: ${source} has no chart named ${name}.`);

  const bare = (text: string): string => text.replace(/^v/, "");
  const found = versions.find((entry) => bare(entry.version) === bare(version));
  const url = found?.urls?.[0];
  if (url && URL.canParse(url, source)) return { url, digest: found.digest };
  const known = versions.slice(0, 5).map((entry) => entry.version);
  throw new UserError(`not in the index: ${source} has no version ${version} of ${name}. It has ${known.join(", ")}.`);
}

/** A large index takes many seconds to parse, so one laid out as Helm writes it is cut down to one chart first. */
function sectionOf(index: string, name: string): string | undefined {
  const heading = `\n  ${name}:\n`;
  const start = index.indexOf(heading);
  if (start < 0) return undefined;
  const rest = index.slice(start + heading.length);
  const end = rest.search(/^ {0,2}[^\s#-]/m);
  return `entries:${heading}${end < 0 ? rest : rest.slice(0, end)}`;
}

function parseEntries(text: string): Record<string, unknown> | undefined {
  try {
    // Every scalar stays text, so that the version 1.10 does not become 1.1.
    const index: unknown = parse(text, { schema: "failsafe", uniqueKeys: false, logLevel: "error" });
    return z.object({ entries: entriesSchema }).parse(index).entries;
  } catch {
    return undefined;
  }
}
