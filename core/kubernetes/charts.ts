/** A chart in an HTTP repository or an OCI registry. */
export interface RemoteChart {
  /** An `http://`, `https://` or `oci://` URL, without the chart's name. */
  readonly repository: string;
  readonly name: string;
  /** Exact. */
  readonly version: string;
  /** The version is only the catalogue's default, so the one in the lock file wins. */
  readonly byDefault?: boolean;
}

/** A chart's folder or `.tgz` file on this computer. */
export interface LocalChart {
  readonly path: string;
}

export type ChartSource = RemoteChart | LocalChart;

/** How to reach the repositories whose URLs start with `url`. */
export interface RepositorySettings {
  readonly url: string;
  /** Replaces `url`. Credentials for the mirror belong to an entry with the mirror's own URL. */
  readonly mirror?: string;
  readonly username?: string;
  readonly password?: string;
  /** PEM certificates of a private CA. */
  readonly ca?: string;
}

/** Where a cluster's charts come from. None of it changes what is installed. */
export interface ChartAccess {
  /** One repository that holds every chart, under its own name. */
  readonly chartMirror?: string;
  readonly repositories?: readonly RepositorySettings[];
}

/** A repository as it is contacted. */
export type Repository = Omit<RepositorySettings, "mirror"> & { readonly mirrored: boolean };

export function repositoryFor(chart: RemoteChart, { chartMirror, repositories = [] }: ChartAccess): Repository {
  const longestFirst = repositories.toSorted((a, b) => b.url.length - a.url.length);
  const covering = (url: string): RepositorySettings[] =>
    longestFirst.filter((settings) => `${url}/`.startsWith(`${trimmed(settings.url)}/`));

  const origin = trimmed(chart.repository);
  const rule = covering(origin).find((settings) => settings.mirror);
  const url = rule?.mirror
    ? trimmed(rule.mirror) + origin.slice(trimmed(rule.url).length)
    : trimmed(chartMirror ?? origin);
  const { username, password, ca } = covering(url)[0] ?? {};
  return { url, username, password, ca, mirrored: url !== origin };
}

/** A chart's key in the lock file. A default has no version in it, so that a newer Keelson finds the older pin. */
export function lockKeyOf({ repository, name, version, byDefault }: RemoteChart): string {
  return byDefault ? `catalogue:${name}` : `${trimmed(repository)}/${name}:${version}`;
}

function trimmed(url: string): string {
  return url.replace(/\/+$/, "");
}
