import { UserError } from "../../core/errors";
import { type ChartAccess, lockKeyOf, type RemoteChart, repositoryFor } from "../../core/kubernetes/charts";
import {
  type CachedFile,
  ChecksumError,
  download,
  findCached,
  type HttpOptions,
  parseDigest,
  StatusError,
} from "../http";
import { isSha256, type LockFile } from "../local/lock-file";
import { installableChart, readArchive, unpack } from "./archive";
import { locateInRegistry } from "./registry";
import { type Located, locateInRepository } from "./repository";

export const LOCK_SECTION = "charts";

export interface ChartPin {
  readonly repository: string;
  readonly version: string;
  readonly digest: string;
}

export function isChartPin({ repository, version, digest }: Readonly<Record<string, unknown>>): boolean {
  return typeof repository === "string" && typeof version === "string" && isSha256(digest);
}

export interface PinOptions extends HttpOptions {
  readonly lock?: Pick<LockFile, "get" | "set">;
  /** Asks the repository again, and moves the pin. */
  readonly update?: boolean;
}

/** A chart that has begun to arrive and then stops must fail as soon as one that never answers. */
const STALL_MS = 12_000;

/** Gets a chart as it is pinned, or pins it. A pinned chart that is in the cache needs no network. */
export async function pinChart(
  requested: RemoteChart,
  access: ChartAccess,
  { lock, update, ...http }: PinOptions = {},
): Promise<CachedFile & ChartPin> {
  const key = lockKeyOf(requested);
  const pin = update ? undefined : lock?.get<ChartPin>(LOCK_SECTION, key, isChartPin);
  const cached = pin && (await findCached(parseDigest(pin.digest)));
  if (cached) return { ...cached, ...pin };

  const chart = pin ? { ...requested, repository: pin.repository, version: pin.version } : requested;
  try {
    const { url, digest, options } = await locateChart(chart, access, http);
    const file = await download(url, { ...options, digest: pin?.digest ?? digest, stallMs: http.stallMs ?? STALL_MS });
    const { name } = installableChart(
      await unpack(await readArchive(file.path, "the download"), "the download"),
      "the download",
    );
    if (name !== chart.name) throw new UserError(`the repository sent the chart ${name} instead.`);
    const pinned = { repository: chart.repository, version: chart.version, digest: `sha256:${file.sha256}` };
    if (!pin) lock?.set(LOCK_SECTION, key, pinned);
    return { ...file, ...pinned };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`Chart ${chart.name} ${chart.version}: ${error.message}${hintFor(error, pin)}`, {
      cause: error,
    });
  }
}

/** Asks a chart's repository, or its mirror, where the archive is. */
export async function locateChart(chart: RemoteChart, access: ChartAccess, http: HttpOptions = {}): Promise<Located> {
  const repository = repositoryFor(chart, access);
  const options = { ...http, ca: repository.ca };
  if (repository.url.startsWith("oci://")) return locateInRegistry(chart, repository, options);
  const located = await locateInRepository(chart, repository, options);
  if (!located.url.startsWith("oci://")) return located;
  // An index may name a registry. That has its own entry in `repositories`, and never gets the index's password.
  const [, path = "", name = "", tag] = /^(.+)\/([^/:@]+)(?::([^/@]+))?(?:@[^/]+)?$/.exec(located.url) ?? [];
  const inRegistry = { ...chart, repository: path, name, version: tag ?? chart.version };
  const registry = repositoryFor(inRegistry, { repositories: access.repositories });
  if (registry.url.startsWith("oci://")) return locateInRegistry(inRegistry, registry, { ...http, ca: registry.ca });
  return locateInRepository({ ...inRegistry, version: chart.version }, registry, { ...http, ca: registry.ca });
}

function hintFor(error: UserError, pin: ChartPin | undefined): string {
  if (error instanceof ChecksumError && pin) {
    return " The chart has changed since it was locked. If you trust the new one, run `keelson lock --update`.";
  }
  const refused = error instanceof StatusError && [401, 403].includes(error.status);
  return refused ? ". Give its username and password under the cluster's `repositories`." : "";
}
