import { existsSync, writeFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import atLeast from "semver/functions/gte";
import { messageOf, UserError } from "../../core/errors";
import { type Backend, chooseBackend, hasLocalState, passphraseEnv } from "./backend";
import { envFor } from "./engine-settings";
import { attach, capture, type Finished } from "./programs";
import {
  configFileFor,
  type ProjectSettings,
  sdkSearchPath,
  secretsSettings,
  readTopLevelKeys,
  writeShadowProject,
} from "./project-files";
import { obtainPulumi, type PulumiCli } from "./pulumi-cli";
import { localFolder, type StackLocation } from "./stack-location";
import { parseState, type StackOutputs, type StackState } from "./state";

/** The first Pulumi with `--skip-plugin-pre-install`. */
const LAZY_PLUGINS_VERSION = "3.238.0";

export interface WorkspaceOptions {
  /** Creates the stack if it is new, and makes it the default of later commands. */
  readonly create?: boolean;
  /** Keeps a new stack's state in the project even if the user has a backend. */
  readonly local?: boolean;
  /** Installs Pulumi from package mirrors alone. */
  readonly offline?: boolean;
}

/** A stack that has never been brought up. */
class NoSuchStack extends UserError {
  constructor({ name }: StackLocation) {
    super(`The stack ${name} has not been brought up. Run keelson up first.`);
  }
}

/** One stack, with the Pulumi CLI, backend and passphrase that go with it. */
export class Workspace {
  readonly backend: Backend;
  /** The stack's private folder under `.keelson`. */
  readonly folder: string;
  /** The stack file, or the copy that stands for it. */
  readonly configFile: string;
  private readonly cwd: string;
  private readonly env: Record<string, string | undefined>;

  /** @example const { machines } = await (await Workspace.open(locateStack(flags.stack))).outputs(); */
  static async open(stack: StackLocation, options: WorkspaceOptions = {}): Promise<Workspace> {
    const workspace = new Workspace(stack, await obtainPulumi(options), options);
    await workspace.select(options.create ?? false);
    return workspace;
  }

  private constructor(
    readonly stack: StackLocation,
    readonly cli: PulumiCli,
    { create = false, local }: WorkspaceOptions,
  ) {
    const projectFile = join(stack.root, "Pulumi.yaml");
    const { name: project = "keelson", backend } = readTopLevelKeys(projectFile) as ProjectSettings;
    this.folder = writeShadowProject(stack, project);
    this.backend = chooseBackend(stack, { project, projectUrl: backend?.url, local });
    this.configFile = configFileFor(stack, this.folder);
    this.cwd = existsSync(projectFile) ? stack.root : this.folder;

    const isNew = this.backend.local && !hasLocalState(stack, project);
    if (isNew && !create) throw new NoSuchStack(stack);
    this.env = {
      ...cli.env,
      ...passphraseEnv(this.folder, isNew && Object.keys(secretsSettings(stack.file)).length === 0),
      PULUMI_BACKEND_URL: this.backend.url,
      PULUMI_STACK: stack.reference,
      NODE_PATH: [process.env.NODE_PATH, sdkSearchPath()].filter(Boolean).join(delimiter),
    };
  }

  /** The stack's outputs, secrets included. */
  async outputs(): Promise<StackOutputs> {
    return JSON.parse(await this.query("stack", "output", "--json", "--show-secrets")) as StackOutputs;
  }

  /** The stack's resources as last recorded. With `secrets`, their values are in the clear. */
  async state({ secrets = false } = {}): Promise<StackState> {
    return parseState(await this.query("stack", "export", ...(secrets ? ["--show-secrets"] : [])));
  }

  /** Runs a Pulumi command about this stack that needs no program, and gives its output. */
  query(...args: string[]): Promise<string> {
    const argv = [this.cli.path, ...args, "--non-interactive", "--stack", this.stack.reference];
    return capture(argv, { cwd: this.folder, env: this.env });
  }

  /** Runs `up`, `preview`, `refresh` or `destroy` on the user's terminal. */
  async operate(operation: string, args: readonly string[], { runProgram = true } = {}): Promise<Finished> {
    return this.run([operation, ...(await this.flagsFor(operation, runProgram)), ...args], envFor(operation));
  }

  /** The JSON of a preview, which `args` may make that of a `destroy`. Throws if the preview fails. */
  async previewAsJson(operation: string, args: readonly string[], { runProgram = true } = {}): Promise<string> {
    const flags = [...(await this.flagsFor(operation, runProgram)), "--json", "--non-interactive"];
    return capture([this.cli.path, operation, ...flags, ...args], { cwd: this.cwd, env: this.env });
  }

  /** Whether this Pulumi can run the program in a `refresh` or `destroy`. */
  async canRunProgram(operation: string): Promise<boolean> {
    return (await capture([this.cli.path, operation, "--help"], { env: this.env })).includes("--run-program");
  }

  /** Runs any Pulumi command on the user's terminal, with this stack selected. */
  async run(args: readonly string[], env: Readonly<Record<string, string>> = {}): Promise<Finished> {
    const options = { cwd: this.cwd, env: { ...env, ...this.env } };
    await capture([this.cli.path, "stack", "select", "--non-interactive", this.stack.reference], options);
    return attach([this.cli.path, ...args], options);
  }

  private async flagsFor(operation: string, runProgram: boolean): Promise<string[]> {
    const flags = ["--stack", this.stack.reference, "--config-file", this.configFile];
    // Else Pulumi fetches the plugin of every SDK in node_modules. With this, it fetches each when it is first used.
    if (atLeast(this.cli.version, LAZY_PLUGINS_VERSION)) flags.push("--skip-plugin-pre-install");
    // Without the program, these two would log in with the credentials of the last `up`.
    const wanted = runProgram && ["refresh", "destroy"].includes(operation);
    return wanted && (await this.canRunProgram(operation)) ? [...flags, "--run-program"] : flags;
  }

  private async select(create: boolean): Promise<void> {
    const { root, file, name, reference } = this.stack;
    const provider = secretsSettings(file).secretsprovider;
    const creation = ["--create", ...(typeof provider === "string" ? ["--secrets-provider", provider] : [])];
    await this.query("stack", "select", ...(create ? creation : [])).catch((error: unknown) => {
      throw /no stack named/.test(messageOf(error)) ? new NoSuchStack(this.stack) : error;
    });
    // Creating the stack rewrote the copy.
    configFileFor(this.stack, this.folder);
    if (!create) return;
    const byName = basename(file).startsWith(`Pulumi.${name}.`);
    writeFileSync(localFolder(root, "selected"), `${byName ? reference : basename(file)}\n`);
  }
}
