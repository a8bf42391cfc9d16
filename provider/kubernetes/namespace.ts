import type { V1Namespace } from "@kubernetes/client-node";
import { mapValues } from "../../core/objects";
import type { NamespaceInputs, NamespaceOutputs } from "../../core/resources/kubernetes";
import type { Context } from "../plugin/context";
import type { Attempt, ResourceType } from "../plugin/resource";
import { ignoreStatus, type Metadata } from "./client";
import { clientOf, isOwnMark, namespacePath, ownerAnnotation, ownerOf, unlessGone } from "./cluster";
import { HeldUp, pollWithCauses } from "./commentary";

const DELETION_SECONDS = 300;

/** A namespace that is created if it is absent, and is changed and deleted only if we created it. */
export const namespace: ResourceType<NamespaceInputs, NamespaceOutputs> = {
  outputs: { created: "plain" },
  diff: () => ({ replaces: ["name"] }),
  preview: (_proposal, olds) => olds ?? {},
  create: (inputs, attempt) => ensure(inputs, undefined, attempt),
  update: (inputs, olds, attempt) => ensure(inputs, olds, attempt),

  read: (olds, context) =>
    unlessGone(async () => {
      const found = await find(olds.name, context);
      if (!found || found.deletionTimestamp) return "absent";
      const created = ownerOf(found)?.deployment === olds.deployment;
      return created && missingLabels(olds, found).length > 0 ? { created, ready: false } : { created };
    }),

  async delete({ name, deployment }, context) {
    await unlessGone(async () => {
      const found = await find(name, context);
      if (!found || ownerOf(found)?.deployment !== deployment) return;
      const valuables = found.deletionTimestamp ? [] : await valuablesIn(name, context);
      if (valuables.length > 0) {
        const command = `kubectl delete namespace ${name}`;
        return context.warn(`Namespace ${name} was kept: it holds ${valuables.join(", ")}. To erase it: ${command}`);
      }
      if (!found.deletionTimestamp) await clientOf(context).delete(namespacePath(name), found);
      await awaitDeletion(name, context);
    });
  },
};

async function ensure(
  inputs: NamespaceInputs,
  olds: NamespaceInputs | undefined,
  attempt: Attempt<NamespaceOutputs>,
): Promise<NamespaceOutputs> {
  const { name, labels, deployment } = inputs;
  const client = clientOf(attempt);
  const annotations = { ...inputs.annotations, ...ownerAnnotation(attempt, name, deployment) };
  const found = await find(name, attempt);
  if (!found || found.deletionTimestamp) {
    if (found) await awaitDeletion(name, attempt);
    attempt.checkpoint({ created: true });
    const object = { apiVersion: "v1", kind: "Namespace", metadata: { name, labels, annotations } };
    const created = await client.request("POST", "/api/v1/namespaces", object).catch(ignoreStatus(409));
    return created ? { created: true } : ensure(inputs, olds, attempt);
  }
  if (!isOwnMark(attempt, ownerOf(found), deployment)) {
    const missing = missingLabels(inputs, found).join(" ");
    const advice = `If its pods are refused, run: kubectl label --overwrite namespace ${name} ${missing}`;
    if (missing)
      attempt.warn(`Namespace ${name} was not made by this stack, so its labels stay as they are. ${advice}`);
    return { created: false };
  }
  const metadata = {
    labels: { ...mapValues(olds?.labels ?? {}, () => null), ...labels },
    annotations: { ...mapValues(olds?.annotations ?? {}, () => null), ...annotations },
  };
  await client.merge(namespacePath(name), { metadata });
  return { created: true };
}

async function find(name: string, context: Context): Promise<Metadata | undefined> {
  return (await clientOf(context).get(namespacePath(name)))?.metadata;
}

function missingLabels({ labels }: NamespaceInputs, found: Metadata): string[] {
  return Object.entries(labels).flatMap(([key, value]) => (found.labels?.[key] === value ? [] : `${key}=${value}`));
}

/** Ours are gone by now, so these are data that Helm left behind, or someone else's work. */
async function valuablesIn(name: string, context: Context): Promise<string[]> {
  const client = clientOf(context);
  const [claims, records] = await Promise.all([
    client.list(namespacePath(name, "persistentvolumeclaims")),
    client.list(namespacePath(name, "secrets"), "owner=helm,status!=uninstalled"),
  ]);
  return [
    ...claims.filter((claim) => !claim.deletionTimestamp).map((claim) => `the volume claim ${claim.name}`),
    ...new Set(records.map((record) => `the Helm release ${record.labels?.name}`)),
  ];
}

async function awaitDeletion(name: string, context: Context): Promise<void> {
  context.progress(`Waiting for namespace ${name} to go`);
  await pollWithCauses(context, { what: `namespace ${name} to go`, timeoutSeconds: DELETION_SECONDS }, async () => {
    const client = clientOf(context);
    const found = await client.get<V1Namespace>(namespacePath(name));
    if (!found) return true;
    const holds = found.status?.conditions?.filter(({ status }) => status === "True").map(({ message }) => message);
    throw new HeldUp(
      { object: { kind: "Namespace", name }, reason: "is still ending", detail: holds?.join("; ") },
      client,
    );
  });
}
