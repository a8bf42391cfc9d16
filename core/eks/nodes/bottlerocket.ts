/** Bottlerocket's user data is TOML, with names of its own for the kubelet's settings. */
import { InvalidLine } from "../../errors";
import { isRecord, sortedByKey } from "../../objects";
import type { KubeletSettings } from "./options";

const KUBERNETES = "settings.kubernetes";
const HEADER = /^\[([^[\]#]+)\]\s*(#.*)?$/;
const KEY = /^([\w."/ -]+)=/;

const NAMES: Record<keyof KubeletSettings, string> = {
  maxPods: "max-pods",
  podPidsLimit: "pod-pids-limit",
  kubeReserved: "kube-reserved",
  systemReserved: "system-reserved",
  evictionHard: "eviction-hard",
  evictionSoft: "eviction-soft",
  evictionSoftGracePeriod: "eviction-soft-grace-period",
  evictionMaxPodGracePeriod: "eviction-max-pod-grace-period",
  imageGCHighThresholdPercent: "image-gc-high-threshold-percent",
  imageGCLowThresholdPercent: "image-gc-low-threshold-percent",
  containerLogMaxSize: "container-log-max-size",
  containerLogMaxFiles: "container-log-max-files",
  cpuManagerPolicy: "cpu-manager-policy",
  cpuCFSQuota: "cpu-cfs-quota-enforced",
  topologyManagerPolicy: "topology-manager-policy",
  allowedUnsafeSysctls: "allowed-unsafe-sysctls",
  shutdownGracePeriod: "shutdown-grace-period",
  shutdownGracePeriodCriticalPods: "shutdown-grace-period-for-critical-pods",
  registryPullQPS: "registry-qps",
  registryBurst: "registry-burst",
  clusterDNS: "cluster-dns-ip",
};

type Settings = Readonly<Record<string, unknown>>;

export function bottlerocketNames(kubelet: KubeletSettings): Settings {
  return Object.fromEntries(Object.entries(kubelet).map(([key, value]) => [NAMES[key as keyof typeof NAMES], value]));
}

/**
 * The user's TOML, with these added to `settings.kubernetes`. TOML lets a table start only once, so they go under the
 * user's own header where there is one. What the user's text sets wins. Throws `InvalidLine`.
 */
export function withKubernetesSettings(toml: string, settings: Settings): string {
  const lines = toml.trim() ? toml.trimEnd().split("\n") : [];
  checkIsToml(lines);
  const theirs = keysOf(lines);
  const under = new Map<number, string[]>();
  for (const [table, values] of tablesOf(settings)) {
    const isTheirs = (key: string): boolean => theirs.some(({ path }) => path === `${table}.${key}`);
    const added = Object.entries(sortedByKey(values))
      .filter(([key]) => !isTheirs(key))
      .map(([key, value]) => `${/^[\w-]+$/.test(key) ? key : JSON.stringify(key)} = ${JSON.stringify(value)}`);
    if (added.length === 0) continue;
    const dotted = theirs.find(
      ({ path, within }) => within.length < table.length && `${path}.`.startsWith(`${table}.`),
    );
    if (dotted) throw new InvalidLine(dotted.line, "sets a table that Keelson adds to", `Put it under [${table}].`);
    const header = lines.findIndex((line) => tableOf(line) === table);
    const at = header < 0 ? Infinity : header;
    under.set(at, [...(under.get(at) ?? []), ...(header < 0 ? [`[${table}]`] : []), ...added]);
  }
  const merged = lines.flatMap((line, index) => [line, ...(under.get(index) ?? [])]);
  return `${[...merged, ...(under.get(Infinity) ?? [])].join("\n")}\n`;
}

function checkIsToml(lines: readonly string[]): void {
  const first = lines.findIndex((line) => /^(#!|#cloud-config|[^#])/.test(line.trim()));
  if (first < 0 || /^[[ ]*settings\b/.test(lines[first]?.trim() ?? "")) return;
  const fix = "Write settings such as [settings.host-containers.admin], and run scripts as bootstrap containers.";
  throw new InvalidLine(first + 1, "not the TOML that Bottlerocket takes", fix);
}

function tablesOf(settings: Settings): [string, Settings][] {
  const entries = Object.entries(sortedByKey(settings));
  const inner = entries.flatMap(([key, value]): [string, Settings][] =>
    isRecord(value) ? [[`${KUBERNETES}.${key}`, value]] : [],
  );
  return [[KUBERNETES, Object.fromEntries(entries.filter(([, value]) => !isRecord(value)))], ...inner];
}

function tableOf(line: string): string | undefined {
  return HEADER.exec(line.trim())?.[1]?.replace(/["\s]/g, "");
}

/** The full path of each key that the text sets, and the header that it stands under. */
function keysOf(lines: readonly string[]): { path: string; within: string; line: number }[] {
  let within = "";
  return lines.flatMap((text, index) => {
    within = tableOf(text) ?? within;
    const key = KEY.exec(text.trim())?.[1]?.replace(/["\s]/g, "");
    return key ? [{ path: within ? `${within}.${key}` : key, within, line: index + 1 }] : [];
  });
}
