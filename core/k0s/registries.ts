import { InvalidValue } from "../errors";
import type { KeyPath, Report } from "../mistakes";
import { own, sortedByKey } from "../objects";
import type { K0sRegistries, K0sRegistry, RegistrySettings } from "../resources/k0s-nodes";
import { isKeyOf, isPem, parseCertificates, parsePrivateKey } from "./pem";

export const EVERY_REGISTRY = "*";
export const DOCKER_HUB = { name: "docker.io", server: "registry-1.docker.io" };
const TLS_KEYS = ["ca", "clientCertificate", "clientKey", "insecure"] as const;
const OWN_KEYS = ["username", "password", ...TLS_KEYS, "plainHttp"] as const;
const HOST = /^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?|\[[0-9a-f:]{2,39}\])(:[1-9]\d{0,4})?$/;

/** Reads the text of a file that a setting names. Throws `InvalidValue`. */
export type ReadText = (path: string) => string;

export function parseRegistryHost(host: string): string {
  if ([DOCKER_HUB.server, "index.docker.io", "hub.docker.com"].includes(host)) {
    throw new InvalidValue("not the name that images have for Docker Hub", `Write ${DOCKER_HUB.name}.`);
  }
  if (host === EVERY_REGISTRY || (HOST.test(host) && URL.canParse(`https://${host}`))) return host;
  const fix =
    'Write what images\' names start with, in lower case, such as docker.io or registry.example.org:5000, or "*".';
  throw new InvalidValue("not a registry's host", fix);
}

export function parseMirror(given: string): string {
  const text = given.trim();
  const url = /^https?:\/\/\S+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url)
    throw new InvalidValue("not an http or https URL", "Write the whole URL, such as https://mirror.example.org.");
  if (url.username || url.password) {
    throw new InvalidValue(
      "a URL with a login in it",
      `Give \`username\` and \`password\` in an entry for ${url.host}.`,
    );
  }
  if (url.search || url.hash) throw new InvalidValue("a URL with a query", "End it after the host or the path.");
  return url.origin + url.pathname.replace(/\/+$/, "");
}

/** The entry that holds a mirror's own login and certificates. */
export function entryOfMirror<Entry>(entries: Readonly<Record<string, Entry>>, mirror: string): Entry | undefined {
  const { host, port, protocol } = new URL(mirror);
  return own(entries, host) ?? (port ? undefined : own(entries, `${host}:${protocol === "https:" ? 443 : 80}`));
}

/** Checks a cluster's `registries`, and reads the files that they name. Gives nothing where there are none. */
export function readRegistries(
  given: Readonly<Record<string, RegistrySettings>> | undefined,
  readText: ReadText,
  at: KeyPath,
  report: Report,
): K0sRegistries | undefined {
  const entries = Object.entries(sortedByKey(given ?? {})).map(([host, settings]) => {
    const place = [...at, host];
    report.attempt(place, host, () => parseRegistryHost(host));
    checkCombination(host, settings, place, report);
    const mirrors = readMirrors(settings, place, report);
    const [unlisted] = mirrors.filter((mirror) => !entryOfMirror(given ?? {}, mirror));
    const key = OWN_KEYS.find((each) => settings[each]);
    if (unlisted && key && host !== EVERY_REGISTRY) {
      const fix = `If it is meant for the mirror, move it to an entry for ${new URL(unlisted).host}. If not, leave that entry empty.`;
      report.warning([...place, key], undefined, `applies to ${host} itself, and not to its mirror`, fix);
    }
    const { username, password, insecure, plainHttp } = settings;
    const flags = { insecure: insecure || undefined, plainHttp: plainHttp || undefined };
    const login = { username, password: password?.replace(/[\r\n]+$/, "") };
    return [host, { mirrors, ...login, ...readCertificates(settings, readText, place, report), ...flags }] as const;
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function readMirrors({ mirror = [] }: RegistrySettings, at: KeyPath, report: Report): string[] {
  const urls = [mirror].flat().flatMap((url, index) => {
    const place = [...at, "mirror", ...(typeof mirror === "string" ? [] : [index])];
    return report.attempt(place, url, () => parseMirror(url)) ?? [];
  });
  return [...new Set(urls)];
}

function checkCombination(host: string, settings: RegistrySettings, at: KeyPath, report: Report): void {
  const refuse = (keys: readonly (keyof RegistrySettings)[], problem: string, fix: string): void => {
    for (const key of keys) if (settings[key]) report.mistake([...at, key], undefined, problem, fix);
  };
  if (host === EVERY_REGISTRY) {
    return refuse(OWN_KEYS, "would apply to every registry", "Move it to an entry for the mirror's host.");
  }
  if (settings.plainHttp) refuse(TLS_KEYS, "has no use beside `plainHttp`", "Keep one of the two.");
  const pairs = [
    ["username", "password"],
    ["password", "username"],
    ["clientCertificate", "clientKey"],
    ["clientKey", "clientCertificate"],
  ] as const;
  for (const [key, other] of pairs.filter(([key, other]) => settings[key] && !settings[other])) {
    report.mistake([...at, other], undefined, `missing beside \`${key}\``, "Give both, or neither.");
  }
  if (settings.username?.includes(":")) refuse(["username"], "holds a colon", "Give the password in `password`.");
}

function readCertificates(
  settings: RegistrySettings,
  readText: ReadText,
  at: KeyPath,
  report: Report,
): Pick<K0sRegistry, "ca" | "clientCertificate" | "clientKey"> {
  const read = (key: "ca" | "clientCertificate" | "clientKey", parse: (text: string) => string): string | undefined => {
    const value = settings[key];
    if (!value) return undefined;
    const shown = isPem(value) || key === "clientKey" ? undefined : value;
    return report.attempt([...at, key], shown, () => parse(isPem(value) ? value : readText(value)));
  };
  const [ca, clientCertificate] = [read("ca", parseCertificates), read("clientCertificate", parseCertificates)];
  const clientKey = read("clientKey", parsePrivateKey);
  if (clientCertificate && clientKey && !isKeyOf(clientCertificate, clientKey)) {
    const fix = "Give the key that the certificate was issued for.";
    report.mistake([...at, "clientKey"], undefined, "not the key of `clientCertificate`", fix);
  }
  return { ca, clientCertificate, clientKey };
}
