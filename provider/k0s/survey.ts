import { addressOf } from "../../core/addresses";
import { UserError } from "../../core/errors";
import { type Certificates, readCertificates, utcDate } from "../../core/k0s/certificates";
import type { Markings } from "../../core/k0s/nodes";
import { architectureOf } from "../../core/k0s/release";
import { FIND_BINARY, K0S_BINARY, K0S_CONFIG, K0S_DATA, K0S_MARK, KUBELET_CONFIG } from "../../core/k0s/service";
import { fieldOf } from "../../core/k0s/spec";
import { parseJson } from "../../core/objects";
import type { K0sRole } from "../../core/resources/k0s";

export const MARK_FORMAT = 1;
/** By the file system at /sys/fs/cgroup. */
const CGROUP_VERSIONS: Readonly<Record<string, 1 | 2>> = { tmpfs: 1, cgroup2fs: 2 };

/** The file on a member that says whose k0s this is, and how far Keelson has come with it. */
export interface K0sMark {
  readonly keelson: number;
  readonly clusterId: string;
  /** `project/stack/cluster`, for people. */
  readonly owner: string;
  /** The name that it joined under. A rename leaves it. */
  readonly nodeName: string;
  readonly nonce?: string;
  readonly joined?: boolean;
  /** The state may not know of this member: it is set from a first join until the rollout that follows it. */
  readonly provisional?: boolean;
  /** A join token that has yet to be revoked. */
  readonly tokenId?: string;
  /** What the service was last seen healthy with. Missing while a restart is under way, and after adoption. */
  readonly service?: string;
  readonly binary?: string;
  readonly version?: string;
  readonly bundle?: string;
  readonly configSha256?: string;
  readonly workloads?: boolean;
  readonly markings?: Markings;
  /** Keelson cordoned the node, so Keelson uncordons it. */
  readonly cordoned?: boolean;
}

/** What one look at a machine shows. */
export interface Survey {
  readonly hostname: string;
  readonly architecture: string;
  readonly clockOffsetSeconds: number;
  readonly systemd: boolean;
  /** The interface that holds the member's address. */
  readonly device?: string;
  /** Its interfaces could be listed, and none holds that address. */
  readonly lacksAddress: boolean;
  /** That interface's lasting addresses, static ones before those from a router or DHCP. */
  readonly deviceAddresses: readonly string[];
  readonly cgroupVersion?: 1 | 2;
  /** Of the kernel modules that pods need, those that are neither there nor can be loaded. */
  readonly missingModules: readonly string[];
  /** Where k0s is, or belongs. */
  readonly binaryPath: string;
  /** A copy of some k0s, whole or not, lies beside that. */
  readonly hasNextBinary?: boolean;
  readonly mark?: K0sMark;
  /** The role of the installed service. */
  readonly role?: K0sRole;
  readonly active: boolean;
  /** It has exited, and counts as active only since systemd is about to start it again. */
  readonly awaitsRestart?: boolean;
  /** A controller has etcd's data, or a worker its credentials. */
  readonly hasData: boolean;
  /** Some k0s has been installed or has run here. */
  readonly used: boolean;
  /** Keelson has put files of the user's settings on it, and keeps a record of them. */
  readonly hasPlacedFiles?: boolean;
  /** The version of the binary, and of the process. */
  readonly version?: string;
  readonly runningVersion?: string;
  readonly status: unknown;
  readonly configSha256?: string;
  /** The cluster's CA certificate in base64. */
  readonly authority?: string;
  readonly certificates?: Certificates;
  /** The URL in the kubelet's kubeconfig. */
  readonly kubeletServer?: string;
}

/** Starting k0s is the dearest part of a survey. `files` leaves that out, and so gives no version and no status. */
export type SurveyDepth = "whole" | "files";

/** Prints one `name=value` line for each fact. `$1` is the member's address, and `$2` the depth. */
export const SURVEY_SCRIPT = String.raw`
PATH=$PATH:/usr/sbin:/sbin
${FIND_BINARY}
say() { printf '%s=' "$1"; shift; "$@" 2>/dev/null | tr -d '\n'; echo; }
has() { if [ -e "$2" ]; then echo "$1=yes"; fi; }
say time date +%s
say hostname uname -n
say machine uname -m
has systemd /run/systemd/system
ip -o address 2>/dev/null | while read -r _ device _ cidr _; do
  case "$cidr" in "$1"/*) echo "device=$device" ;; *) echo "other=$cidr" ;; esac
done
for kind in permanent dynamic; do
  ip -o address show scope global primary -deprecated $kind 2>/dev/null
done | while read -r _ device _ cidr _; do echo "global=$device $cidr"; done
say cgroups stat -fc %T /sys/fs/cgroup
if [ -d "/lib/modules/$(uname -r)" ] && command -v modprobe >/dev/null; then
  for module in overlay br_netfilter nf_conntrack xt_comment xt_conntrack; do
    [ -d /sys/module/$module ] || modprobe --dry-run --quiet $module || echo missing=$module
  done
fi
echo binary=$k0s
say mark cat ${K0S_MARK}
for role in controller worker; do
  if [ -e /etc/systemd/system/k0s$role.service ]; then echo role=$role; say active systemctl is-active k0s$role; fi
done
has controller ${K0S_DATA}/etcd/member/snap/db
has worker ${KUBELET_CONFIG}
has pki ${K0S_DATA}/pki
has socket /run/k0s/status.sock
has next $k0s.next
has placed /var/lib/keelson/files
if [ "$2" = whole ]; then
  status=$([ ! -e /run/k0s/status.sock ] || timeout 60 $k0s status -o json 2>/dev/null | tr -d '\n')
  printf 'status=%s\n' "$status"
  pid=$(printf %s "$status" | sed -n 's/.*"Pid": *\([0-9]*\).*/\1/p')
  if [ "/proc/$pid/exe" -ef $k0s ]; then echo running=yes; else say version $k0s version; fi
fi
say config sha256sum ${K0S_CONFIG}
say controllerAuthority base64 ${K0S_DATA}/pki/ca.crt
say certificate base64 ${K0S_DATA}/pki/server.crt
say workerAuthority sed -n 's/^ *certificate-authority-data: //p' ${KUBELET_CONFIG}
say server sed -n 's/^ *server: //p' ${KUBELET_CONFIG}
`;

export function parseSurvey(output: string, role: K0sRole, askedAt: number): Survey {
  const lines = [...output.matchAll(/^(\w+)=(.+)$/gm)].map(([, name = "", value = ""]) => [name, value] as const);
  const facts = new Map(lines);
  const all = (fact: string): string[] => lines.flatMap(([name, value]) => (name === fact ? value : []));
  const status = parseJson(facts.get("status"));
  const runningVersion = fieldOf(status, "Version") as string | undefined;
  return {
    hostname: (facts.get("hostname") ?? "").toLowerCase(),
    architecture: architectureOf(facts.get("machine") ?? ""),
    clockOffsetSeconds: Number(facts.get("time")) - askedAt / 1000,
    systemd: facts.has("systemd"),
    device: facts.get("device"),
    hasPlacedFiles: facts.has("placed"),
    lacksAddress: facts.has("other") && !facts.has("device"),
    deviceAddresses: all("global").flatMap((line) => {
      const [device, cidr = ""] = line.split(" ");
      return device === facts.get("device") ? addressOf(cidr) : [];
    }),
    cgroupVersion: CGROUP_VERSIONS[facts.get("cgroups") ?? ""],
    missingModules: all("missing"),
    binaryPath: facts.get("binary") ?? K0S_BINARY,
    hasNextBinary: facts.has("next"),
    mark: parseMark(facts.get("mark")),
    role: facts.get("role") as K0sRole | undefined,
    active: ["active", "activating"].includes(facts.get("active") ?? ""),
    awaitsRestart: facts.get("active") === "activating",
    hasData: facts.has(role),
    used: ["role", "controller", "worker", "pki", "socket"].some((name) => facts.has(name)),
    // A file cannot be written to while it runs.
    version: facts.has("running") ? runningVersion : facts.get("version"),
    runningVersion,
    status,
    configSha256: facts.get("config")?.slice(0, 64),
    authority: facts.get(`${role}Authority`),
    certificates: parseCertificates(facts.get("certificate")),
    kubeletServer: facts.get("server"),
  };
}

function parseMark(text: string | undefined): K0sMark | undefined {
  const mark = parseJson(text) as K0sMark | undefined;
  if (typeof mark?.clusterId !== "string") return undefined;
  if (mark.keelson > MARK_FORMAT) throw new UserError(`${K0S_MARK} was written by a newer Keelson. Upgrade Keelson`);
  return mark;
}

/** k0s replaces a file that it cannot read when it starts, so such a file is due at once. */
function parseCertificates(base64: string | undefined): Certificates | undefined {
  try {
    return base64 === undefined ? undefined : readCertificates(base64);
  } catch {
    return { expiresAt: 0, renewOn: utcDate(0) };
  }
}
