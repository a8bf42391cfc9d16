import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { matchKind } from "../../core/names";
import { required } from "../../core/objects";
import { type HttpOptions, probe } from "../../provider/http";
import { findProgram } from "../../provider/local/find-program";
import type { Stack } from "../../stack/model";
import { readTopLevelKeys } from "../engine/project-files";
import { findPulumi, pulumiHome } from "../engine/pulumi-cli";
import { OLDEST_VERSION } from "../engine/pulumi-sources";
import { packageRoot } from "../package-root";
import { type Check, failure, type Outcome, warning } from "./check";
import type { Examination } from "./examination";
import { webChecks } from "./web";

const SUBJECT = "Pulumi";

export function pulumiChecks(examination: Examination): Check[] {
  const { stack } = examination;
  const fix = `keelson up installs one. Or install ${OLDEST_VERSION} or later yourself.`;
  const version = async (): Promise<string | Outcome> => {
    const found = await findPulumi();
    return found ? `${found.version}, at ${found.path}` : warning("there is none that Keelson can use", fix);
  };
  return [
    { subject: SUBJECT, name: "command", fix, stops: "none", run: version },
    ownPlugin(stack),
    ...pluginsOf(stack).flatMap((plugin) => pluginChecks(plugin, examination)),
  ];
}

/** The folder that Pulumi.yaml gives for a plugin. */
function declaredFolder(root: string, name: string): string | undefined {
  const { plugins } = readTopLevelKeys(join(root, "Pulumi.yaml")) as {
    plugins?: { providers?: Record<string, string>[] };
  };
  const path = plugins?.providers?.find((plugin) => plugin.name === name)?.path;
  return path && resolve(root, path);
}

function ownPlugin({ root }: Stack): Check {
  const fix =
    "Run npm install. Pulumi.yaml must list { name: keelson, path: ./node_modules/keelson/bin } as a provider.";
  const run = async (): Promise<string | Outcome> => {
    const folder = existsSync(join(root, "Pulumi.yaml")) ? declaredFolder(root, "keelson") : join(packageRoot, "bin");
    const found = findProgram("pulumi-resource-keelson", folder === undefined ? undefined : [folder]);
    return found ?? failure(folder ? `it is not in ${folder}` : "Pulumi.yaml does not say where it is", fix);
  };
  return { subject: SUBJECT, name: "keelson plugin", fix, run };
}

interface Plugin {
  readonly name: string;
  readonly version: string;
  /** The check's name. */
  readonly label: string;
}

function manifestOf(sdk: string): { version: string; dependencies: Record<string, string> } {
  return JSON.parse(readFileSync(require.resolve(`@pulumi/${sdk}/package.json`), "utf8")) as ReturnType<
    typeof manifestOf
  >;
}

function pluginsOf(stack: Stack): Plugin[] {
  const names = sdksOf(stack);
  const own = names.map((name) => ({ name, version: manifestOf(name).version, label: `${name} plugin` }));
  if (!names.includes("eks")) return own;
  // The eks plugin is built with the oldest versions that its SDK allows, and asks the engine for exactly those.
  const { dependencies } = manifestOf("eks");
  const ofEks = ["aws", "kubernetes"]
    .map((name) => {
      const version = required(dependencies, `@pulumi/${name}`).replace(/^\D+/, "");
      return { name, version, label: `${name} plugin for eks` };
    })
    .filter(({ name, version }) => !own.some((plugin) => plugin.name === name && plugin.version === version));
  return [...own, ...ofEks];
}

function sdksOf(stack: Stack): string[] {
  const ofClusters = Object.values(stack.clusters).flatMap((cluster) =>
    matchKind(cluster, { k0s: () => [], eks: () => ["aws", "eks"], existing: ({ eks }) => (eks ? ["aws"] : []) }),
  );
  return [
    ...(Object.values(stack.machines).some(({ run }) => run.length > 0) ? ["command"] : []),
    ...(Object.values(stack.plans).some(({ workloads }) => workloads.length > 0) ? ["kubernetes"] : []),
    ...new Set(ofClusters),
  ];
}

/** Looks where Pulumi does, and else asks whether it could download the plugin. */
function pluginChecks({ name, version, label }: Plugin, examination: Examination): Check[] {
  const fix = `Run: pulumi plugin install resource ${name} ${version}, with --server for a mirror or --file.`;
  // Pulumi has a second place to download from, and says itself when both fail.
  const check = { subject: SUBJECT, name: label, fix, stops: "none" as const };
  const program = `pulumi-resource-${name}`;
  const folders = [
    declaredFolder(examination.stack.root, name),
    join(pulumiHome(), "plugins", `resource-${name}-v${version}`),
  ];
  const installed = findProgram(program, [process.env.PATH, ...folders]);
  if (installed) return [{ ...check, run: async () => installed }];

  const { PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: disabled = "", PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES } =
    process.env;
  const absent = `${version} is not installed`;
  if (/^(1|true)$/i.test(disabled))
    return [{ ...check, run: async () => failure(`${absent}, and downloads are off`, fix) }];
  if (PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES)
    return [{ ...check, run: async () => `${absent}; Pulumi will ask your mirror` }];
  const archive = `${program}-v${version}-${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}.tar.gz`;
  const url = `https://github.com/pulumi/pulumi-${name}/releases/download/v${version}/${archive}`;
  const ask = (options: HttpOptions): Promise<string> =>
    probe(url, options).then(() => `${absent}; Pulumi will download it`);
  return webChecks({ ...check, url, ask }, examination);
}
