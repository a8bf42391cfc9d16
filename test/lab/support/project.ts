import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import * as yaml from "yaml";
import { languageHostEnv } from "../../../cli/language-host/install";
import { type Events, readEvents } from "./events";
import { type Command, local, type Place, type Result, type RunOptions } from "./process";
import { checkout, scratch } from "./scratch";
import { pulumiCli } from "./tools";

export interface ProjectOptions {
  /** Where Pulumi runs, such as a network's laptop, whose HOME it then has. Default: here, with an empty HOME. */
  readonly on?: Place & { readonly home?: string };
  /** Default: `lab`. */
  readonly stack?: string;
  /** The text of an index.ts to run in place of Keelson's. It imports this checkout as `./keelson/…`. */
  readonly program?: string;
  /** Provider name to the folder of its executable, such as `{ kubernetes: await kubernetesProvider() }`. */
  readonly plugins?: Record<string, string>;
  /** Folders to put first on PATH. */
  readonly path?: readonly string[];
  readonly env?: Record<string, string | undefined>;
  /** The folder of the Pulumi CLI. Default: `pulumiCli()`. */
  readonly cli?: string;
  /** Another project's `backend`, for stacks that refer to each other. */
  readonly backend?: string;
  /** Changes the content of Pulumi.yaml in place. */
  readonly settings?: (settings: any) => void;
}

export type Operation = "up" | "preview" | "refresh" | "destroy";
export type Update = Result & Events;

/** Asserts that a command succeeded, showing its output if not, and passes the result on. */
export function succeeded<T extends Result>(result: T) {
  assert.equal(result.code, 0, result.output);
  return result;
}

/** What the user's own shell must not bring into the lab. */
const ambient =
  /^(PULUMI_|AWS_(?!CA_BUNDLE)|KEELSON_(?!LAB_)|XDG_|LIBVIRT_|KUBECONFIG$|SSH_AUTH_SOCK$|(https?|all)_proxy$)/i;

/** A Pulumi project in a temporary folder that runs this checkout's program and plugin through the real engine. */
export class LabProject {
  readonly dir = scratch("project");
  readonly home: string;
  readonly stack: string;
  readonly stackFile: string;
  readonly backend: string;
  /** Added to the environment of every command. A test may change it between commands. */
  readonly env: Record<string, string | undefined>;
  private readonly place: Place;
  private readonly secrets = new Set<string>();
  private readonly oldCli: boolean;

  static async create(options: ProjectOptions = {}) {
    const project = new LabProject(options, options.cli ?? (await pulumiCli()));
    succeeded(await project.pulumi("stack", "init", project.stack));
    return project;
  }

  private constructor(options: ProjectOptions, cli: string) {
    this.place = options.on ?? local;
    this.home = options.on?.home ?? scratch("home");
    this.stack = options.stack ?? "lab";
    this.stackFile = join(this.dir, `Pulumi.${this.stack}.yaml`);
    this.backend = options.backend ?? `file://${scratch("state")}`;
    this.oldCli = cli.includes("pulumi-core");
    this.env = {
      ...Object.fromEntries(
        Object.keys(process.env).flatMap((name) => (ambient.test(name) ? [[name, undefined]] : [])),
      ),
      ...languageHostEnv(),
      HOME: this.home,
      PATH: [...(options.path ?? []), cli, process.env.PATH].join(delimiter),
      AWS_EC2_METADATA_DISABLED: "true",
      PULUMI_BACKEND_URL: this.backend,
      PULUMI_CONFIG_PASSPHRASE: "lab",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
      // Older CLIs have --event-log only with this.
      PULUMI_DEBUG_COMMANDS: "true",
      ...options.env,
    };

    const settings = yaml.parse(readFileSync(join(checkout, "Pulumi.yaml"), "utf8"));
    const plugins = { keelson: join(checkout, "bin"), ...options.plugins };
    settings.plugins = { providers: Object.entries(plugins).map(([name, path]) => ({ name, path })) };
    settings.runtime.options.nodeargs = "--require ./keelson/bin/typescript.js";
    options.settings?.(settings);
    this.write("Pulumi.yaml", yaml.stringify(settings));
    this.write("package.json", "{}");
    this.write("index.ts", options.program ?? `module.exports = require("./keelson/index");\n`);
    symlinkSync(checkout, join(this.dir, "keelson"));
    symlinkSync(join(checkout, "node_modules"), join(this.dir, "node_modules"));
  }

  /** Writes a file in the project, and gives its full path. */
  write(path: string, content: string | Buffer, mode?: number) {
    const file = join(this.dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    return file;
  }

  /** Copies a file or folder, named from the checkout's root, into the project. */
  copy(from: string, to: string) {
    cpSync(resolve(checkout, from), join(this.dir, to), { recursive: true });
  }

  /** The stack file's `config`, as it is now. */
  get config(): any {
    return this.readStackFile().config ?? {};
  }

  /** Replaces the stack file's `config`, such as `{ "keelson:hosts": … }`. What {@link setSecret} set stays. */
  configure(config: Record<string, any>) {
    const old = this.readStackFile();
    const kept = [...this.secrets].map((name) => [name, old.config["keelson:secrets"][name]]);
    const secrets = kept.length
      ? { "keelson:secrets": { ...config["keelson:secrets"], ...Object.fromEntries(kept) } }
      : {};
    const text = yaml.stringify(
      { ...old, config: { ...config, ...secrets } },
      { version: "1.1", aliasDuplicateObjects: false },
    );
    writeFileSync(this.stackFile, text);
  }

  /** Changes the stack file's `config` in place. */
  edit(change: (config: any) => void) {
    const { config } = this;
    change(config);
    this.configure(config);
  }

  /** Uses a file of examples/, such as `kvm-one.yaml`, changed in place by `change`, with examples/files beside it. */
  example(name: string, change?: (config: any) => void) {
    const { config } = yaml.parse(readFileSync(join(checkout, "examples", name), "utf8"), { merge: true });
    this.copy("examples/files", "files");
    change?.(config);
    this.configure(config);
  }

  /** Sets `keelson:secrets.<name>`, encrypted. */
  async setSecret(name: string, value: string) {
    const key = `keelson:secrets[${JSON.stringify(name)}]`;
    succeeded(await this.run(["pulumi", "config", "set", "--secret", "--path", key], { input: value }));
    this.secrets.add(name);
  }

  /** Runs any command in the project's folder, place and environment. */
  run(command: Command, options: RunOptions = {}) {
    return this.spawn(command, options).done;
  }

  spawn(command: Command, options: RunOptions = {}) {
    return this.place.start(command, { cwd: this.dir, ...options, env: { ...this.env, ...options.env } });
  }

  pulumi(...args: string[]) {
    return this.run(["pulumi", "--non-interactive", ...args]);
  }

  keelson(...args: string[]) {
    return this.run([join(checkout, "bin", "keelson"), ...args]);
  }

  /** Begins an operation that the test may kill. `--skip-preview=false` brings back the preview. */
  start(operation: Operation, ...args: string[]) {
    const log = join(scratch("events"), "events.json");
    const flags = ["--non-interactive", "--color=never", `--event-log=${log}`, `--stack=${this.stack}`];
    if (operation !== "preview") flags.push("--yes", "--skip-preview");
    if (["refresh", "destroy"].includes(operation) && !this.oldCli) flags.push("--run-program");
    const running = this.spawn(["pulumi", operation, ...flags, ...args]);
    const update = running.done.then((result): Update => ({ ...result, ...readEvents(log) }));
    return Object.assign(running, { update, events: () => readEvents(log) });
  }

  up = (...args: string[]) => this.start("up", ...args).update;
  preview = (...args: string[]) => this.start("preview", ...args).update;
  refresh = (...args: string[]) => this.start("refresh", ...args).update;
  destroy = (...args: string[]) => this.start("destroy", ...args).update;

  /** Removes the lock that a killed engine left, and any file of attributes that its backend had only begun. */
  async unlock() {
    await local.run(["find", this.backend.replace("file://", ""), "-name", "*.attrs", "-empty", "-delete"]);
    succeeded(await this.pulumi("cancel", "--yes"));
  }

  /** The stack's outputs, secrets included. */
  async outputs() {
    return JSON.parse(succeeded(await this.pulumi("stack", "output", "--json", "--show-secrets")).stdout);
  }

  /** The output of `pulumi stack export`: resources are in `deployment.resources`. */
  async exportState(...args: string[]) {
    return JSON.parse(succeeded(await this.pulumi("stack", "export", ...args)).stdout);
  }

  async importState(state: unknown) {
    succeeded(await this.run(["pulumi", "stack", "import", "--non-interactive"], { input: JSON.stringify(state) }));
  }

  /** Leaves the stack file and its secrets, and nothing in the state. */
  async loseState() {
    const state = await this.exportState();
    await this.importState({ ...state, deployment: { ...state.deployment, resources: [] } });
  }

  private readStackFile() {
    return (existsSync(this.stackFile) && yaml.parse(readFileSync(this.stackFile, "utf8"))) || {};
  }
}
