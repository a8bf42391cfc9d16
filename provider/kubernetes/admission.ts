import { describeDrift } from "../../core/eks/nodes/karpenter-changes";
import { messageOf, UserError } from "../../core/errors";
import { type KubernetesObject, timeoutOf } from "../../core/kubernetes/objects";
import type { AdmissionInputs } from "../../core/resources/kubernetes";
import { poll } from "../concurrency";
import type { Context } from "../plugin/context";
import type { ResourceType } from "../plugin/resource";
import { ApiError, type KubernetesClient } from "./client";
import { clientOf } from "./cluster";
import { HeldUp, pollWithCauses } from "./commentary";
import { findCause } from "./find-cause";

const DEFINITION_SECONDS = 60;
const WEBHOOK_SECONDS = 300;

/**
 * Comes before custom resources. A controller's pod is ready some seconds before its webhook answers, and the
 * Kubernetes provider does not retry. So this waits until a dry run gets an answer.
 */
export const admission: ResourceType<AdmissionInputs, object> = {
  outputs: {},
  diff: () => ({ ignores: ["secrets"] }),
  preview: () => ({}),
  async foresee({ news: { samples = [] } }, olds, context) {
    const warnings = olds.samples.flatMap((before) => samples.flatMap((after) => describeDrift(before, after) ?? []));
    for (const warning of warnings) context.warn(warning);
  },
  create: (inputs, attempt) => awaitAll(inputs, attempt),
  update: (inputs, _olds, attempt) => awaitAll(inputs, attempt),
  read: async () => ({}),
  delete: async () => undefined,
};

async function awaitAll({ samples, secrets }: AdmissionInputs, context: Context): Promise<object> {
  await Promise.all(
    samples.map(async (sample) => awaitWebhooks(sample, await awaitKind(sample, context), context, secrets)),
  );
  return {};
}

/** The path of the collection that the object belongs in. */
async function awaitKind({ apiVersion, kind, metadata }: KubernetesObject, context: Context): Promise<string> {
  const what = `the cluster to serve ${kind} of ${apiVersion}. Is the chart that defines it named in \`after\`?`;
  context.progress(`Waiting for the kind ${kind}`);
  const served = await poll({ what, timeoutSeconds: DEFINITION_SECONDS, signal: context.signal }, () =>
    clientOf(context).resourceFor({ apiVersion, kind }),
  );
  if (!served.namespaced) return `/apis/${apiVersion}/${served.name}`;
  if (metadata.namespace) return `/apis/${apiVersion}/namespaces/${metadata.namespace}/${served.name}`;
  throw new UserError(
    `${kind} ${metadata.name} would land in \`default\`. Give it, or its manifests, a \`namespace\`.`,
  );
}

async function awaitWebhooks(
  sample: KubernetesObject,
  collection: string,
  context: Context,
  secrets?: readonly string[],
): Promise<void> {
  const what = `the webhooks of ${sample.kind}`;
  context.progress(`Waiting for ${what}`);
  const client = clientOf(context);
  await pollWithCauses(context, { what, secrets, timeoutSeconds: timeoutOf(sample) ?? WEBHOOK_SECONDS }, async () => {
    await client.request("POST", `${collection}?dryRun=All`, sample).catch(async (error: unknown) => {
      // A refusal is an answer too. If the real request earns one, the provider reports it.
      if (error instanceof ApiError && error.status < 500 && error.status !== 429) return;
      throw (await blameService(client, messageOf(error))) ?? error;
    });
    return true;
  });
}

/** The API server names the Service of a webhook that it could not call. */
async function blameService(client: KubernetesClient, message: string): Promise<HeldUp | undefined> {
  const [, name, namespace] = /https:\/\/([\w-]+)\.([\w-]+)\.svc\b/.exec(message) ?? [];
  const cause = name && (await findCause(client, [{ kind: "Service", name, namespace }]));
  return cause ? new HeldUp(cause, client) : undefined;
}
