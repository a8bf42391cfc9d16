import { parse } from "yaml";
import * as z from "zod";
import { InvalidValue } from "../errors";

const text = z.string().optional();

const clusterSchema = z.looseObject({
  server: z.string().regex(/^https?:\/\/./),
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.boolean().optional(),
  "tls-server-name": text,
  "proxy-url": text,
});

const userSchema = z.looseObject({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  "as-groups": z.array(z.string()).nullish(),
  "client-certificate-data": text,
  "client-key-data": text,
  "auth-provider": z.looseObject({ config: z.looseObject({ "id-token": text }).nullish() }).nullish(),
  exec: z
    .looseObject({
      apiVersion: z.string(),
      command: z.string(),
      args: z.array(z.string()).nullish(),
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
      provideClusterInfo: z.boolean().optional(),
    })
    .nullish(),
});

const named = z.array(z.looseObject({ name: z.string() })).nullish();
const fileSchema = z.object({
  clusters: named,
  users: named,
  contexts: z.array(z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: text }) })).min(1),
  "current-context": z.string().nullish(),
});

/** One context of a kubeconfig. */
export interface KubeContext {
  readonly name: string;
  readonly cluster: z.output<typeof clusterSchema>;
  readonly user: z.output<typeof userSchema>;
}

/** How to reach the files that a kubeconfig names, which are relative to it. */
export interface KubeconfigFiles {
  resolve(path: string): string;
  read(path: string): Buffer;
}

/** Reads the named context, or the only one. `current-context` changes under our feet, so it is never consulted. */
export function readContext(kubeconfig: string, name?: string): KubeContext {
  return contextIn(parseFile(kubeconfig), name);
}

/** Reads the context that a Kubernetes client would use, from a kubeconfig that was made for this cluster. */
export function activeContext(kubeconfig: string): KubeContext {
  const file = parseFile(kubeconfig);
  return contextIn(file, file["current-context"] || undefined);
}

/** A kubeconfig that holds this context alone, with its certificates inside it. */
export function standaloneKubeconfig({ name, cluster, user }: KubeContext, files?: KubeconfigFiles): string {
  const embedded = (entry: Record<string, unknown>, ...keys: string[]): object =>
    Object.fromEntries(
      Object.entries(entry).map(([key, path]) =>
        files && keys.includes(key) && typeof path === "string" && path
          ? [`${key}-data`, files.read(path).toString("base64")]
          : [key, path],
      ),
    );
  const { extensions, ...server } = cluster;
  const { exec, tokenFile } = user;
  const credentials = {
    ...embedded(user, "client-certificate", "client-key"),
    ...(files && tokenFile && { tokenFile: files.resolve(tokenFile) }),
    ...(files && exec?.command.includes("/") && { exec: { ...exec, command: files.resolve(exec.command) } }),
  };
  // minikube stamps its extension with the time of every start; only a credential plugin reads extensions.
  const kept = exec?.provideClusterInfo ? { ...server, extensions } : server;
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: embedded(kept, "certificate-authority") }],
    users: [{ name, user: credentials }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}

function parseFile(kubeconfig: string): z.output<typeof fileSchema> {
  try {
    return fileSchema.parse(parse(kubeconfig, { logLevel: "error" }));
  } catch {
    // The parser's own message would quote the file, credentials and all.
    throw new InvalidValue("not a kubeconfig with a context", "Check it with `kubectl config view`.");
  }
}

function contextIn(file: z.output<typeof fileSchema>, name: string | undefined): KubeContext {
  const choice = `Set \`context\` to one of: ${file.contexts.map((entry) => entry.name).join(", ")}.`;
  if (name === undefined && file.contexts.length > 1) {
    throw new InvalidValue("the kubeconfig has several contexts, and its current one is never used", choice);
  }
  const found = file.contexts.find((entry) => name === undefined || entry.name === name);
  if (!found) throw new InvalidValue("the kubeconfig has no such context", choice);

  const { context } = found;
  const cluster = clusterSchema.safeParse(file.clusters?.find((entry) => entry.name === context.cluster)?.cluster);
  const account = file.users?.find((entry) => entry.name === context.user);
  const user = userSchema.safeParse(context.user && !account ? undefined : (account?.user ?? {}));
  if (cluster.success && user.success) return { name: found.name, cluster: cluster.data, user: user.data };
  throw new InvalidValue(
    `the ${cluster.success ? "user" : "cluster"} of context ${found.name} is missing or incomplete`,
    "Check it with `kubectl config view`.",
  );
}
