import type { V1Pod } from "@kubernetes/client-node";
import { messageOf } from "../../core/errors";
import { type Certificates, daysUntil, isDue, readCertificates, RENEW_DAYS } from "../../core/k0s/certificates";
import { readKubeNode } from "../../core/k0s/nodes";
import { podCause, workloadOf } from "../../core/kubernetes/causes";
import { K0S_MEMBERSHIP, type K0sMembershipInputs } from "../../core/resources/k0s";
import { Member } from "../../provider/k0s/member";
import { KubernetesClient } from "../../provider/kubernetes/client";
import { summarizeCause } from "../../provider/kubernetes/describe-cause";
import { createdAt, listAll } from "../../provider/kubernetes/reader";
import type { Deadline } from "../deadline";
import { nameOf } from "../engine/state";
import { counted } from "../text";
import { type AddonStatus, addonStatuses } from "./addon-status";
import { type BackupStatus, backupStatus } from "./backup-status";
import { nodesInMaintenance } from "./maintenance";
import type { DeployedStack } from "./stack";

/** A pod that is younger than this, and has not failed, is only starting. */
const STARTING_MS = 120_000;

export interface ClusterStatus extends BackupStatus {
  readonly kind: string;
  readonly endpoint: string;
  readonly version?: string;
  readonly nodes?: { readonly ready: number; readonly total: number };
  /** Each release, and as `manifests` all other objects. */
  readonly addons?: Readonly<Record<string, AddonStatus>>;
  /** Each as a sentence with its reason. */
  readonly unreadyPods?: readonly string[];
  /** For k0s: the days that are left on the certificates of the controller that has the fewest. */
  readonly certificateDays?: number;
}

export async function clusterStatus(name: string, stack: DeployedStack, deadline: Deadline): Promise<ClusterStatus> {
  const { kind, endpoint } = stack.cluster(name);
  const [api, certificates, backups] = await Promise.all([
    askApi(name, stack, deadline).catch((error: unknown) => ({ problem: messageOf(error) })),
    askControllers(name, stack, deadline),
    backupStatus(name, stack, deadline),
  ]);
  const problem = [api.problem, certificates.problem, backups.problem].filter(Boolean).join("; ") || undefined;
  return { kind, endpoint, ...api, ...certificates, ...backups, problem };
}

async function askApi(name: string, stack: DeployedStack, deadline: Deadline): Promise<Partial<ClusterStatus>> {
  const client = new KubernetesClient(stack.cluster(name).kubeconfig, stack.hosts.signal);
  const [{ gitVersion: version }, listed, pods, addons] = await deadline.race(
    Promise.all([
      client.request<{ gitVersion: string }>("GET", "/version"),
      listAll(client, "nodes"),
      listAll(client, "pods", undefined, "status.phase!=Succeeded"),
      addonStatuses(client, name, stack.state),
    ]),
  );
  const all = listed.map(readKubeNode);
  const off = nodesInMaintenance(all, stack.machines);
  const unready = all.flatMap((node) => (node.ready || off.includes(node.name) ? [] : node.name)).sort();
  const nodes = { ready: all.filter(({ ready }) => ready).length, total: all.length };
  const unreadyPods = describeUnready(pods.filter(({ spec }) => !off.includes(spec?.nodeName ?? "")));
  return { version, nodes, addons, unreadyPods, problem: unready[0] && `not ready: ${unready.join(", ")}` };
}

/** Pods that have ended are history: their Job or Deployment has moved on. */
function describeUnready(pods: readonly V1Pod[]): string[] {
  const current = pods.filter((pod) => pod.status?.phase !== "Failed" || workloadOf(pod).kind === "Pod");
  const lines = current.flatMap((pod) => {
    const cause = podCause(pod);
    const since = new Date(pod.metadata?.deletionTimestamp ?? createdAt(pod)).getTime();
    return cause && (cause.failing || Date.now() - since > STARTING_MS) ? summarizeCause(cause) : [];
  });
  return lines.sort();
}

/** Over SSH, since certificates that have run out also shut the API. A silent machine has its own line. */
async function askControllers(name: string, stack: DeployedStack, deadline: Deadline): Promise<Partial<ClusterStatus>> {
  const membership = stack.state.resources.find((each) => each.type === K0S_MEMBERSHIP && nameOf(each) === name);
  const inputs = membership?.inputs as K0sMembershipInputs | undefined;
  const surveys = (inputs?.controllers ?? [])
    .filter(({ running }) => running)
    .map(async (facts) => {
      const shell = stack.shell(stack.machine(facts.machine));
      return deadline.race(new Member(stack.hosts.context(), inputs as K0sMembershipInputs, facts, shell).survey());
    });
  const seen = (await Promise.allSettled(surveys)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  const [first] = seen.flatMap(({ certificates }) => certificates ?? []).sort((a, b) => a.expiresAt - b.expiresAt);
  if (!first) return {};

  const authority = seen.find((each) => each.authority)?.authority;
  const problem = authorityProblem(authority) ?? certificatesProblem(first);
  return { certificateDays: daysUntil(first.expiresAt), problem };
}

function authorityProblem(certificate: string | undefined): string | undefined {
  const days = certificate ? daysUntil(readCertificates(certificate).expiresAt) : Infinity;
  return days < RENEW_DAYS ? `its CA's certificates ${expiry(days)}, and k0s does not renew those` : undefined;
}

function certificatesProblem({ expiresAt, renewOn }: Certificates): string | undefined {
  const days = daysUntil(expiresAt);
  if (renewOn ? !isDue(renewOn) : days >= RENEW_DAYS) return undefined;
  const fix = renewOn ? "Run: keelson up --refresh" : "k0s did not issue them, so replace them yourself";
  return `its certificates ${expiry(days)}. ${fix}`;
}

function expiry(days: number): string {
  return days < 0 ? "ran out" : `run out in ${counted(days, "day")}`;
}
