import { execa } from "execa";
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import * as yaml from "yaml";

const CHECKOUT = resolve(__dirname, "../../..");
const STACK = "test";

/** A project in a new folder, with its own state, that runs this checkout with the programs on PATH. */
export class AccountProject {
  readonly dir = mkdtempSync(join(tmpdir(), "keelson-eks-"));
  private readonly env = {
    PULUMI_BACKEND_URL: `file://${join(this.dir, "state")}`,
    // The state holds no credential: the kubeconfig asks the AWS CLI for each token.
    PULUMI_CONFIG_PASSPHRASE: "",
    KUBECONFIG: join(this.dir, "kubeconfig"),
  };

  constructor(private readonly region: string) {
    const settings = yaml.parse(readFileSync(join(CHECKOUT, "Pulumi.yaml"), "utf8"));
    settings.plugins = { providers: [{ name: "keelson", path: join(CHECKOUT, "bin") }] };
    settings.runtime.options.nodeargs = "--require ./keelson/bin/typescript.js";
    writeFileSync(join(this.dir, "Pulumi.yaml"), yaml.stringify(settings));
    writeFileSync(join(this.dir, "package.json"), "{}");
    writeFileSync(join(this.dir, "index.ts"), `module.exports = require("./keelson/index");\n`);
    symlinkSync(CHECKOUT, join(this.dir, "keelson"));
    symlinkSync(join(CHECKOUT, "node_modules"), join(this.dir, "node_modules"));
    mkdirSync(join(this.dir, "state"));
  }

  get destroyCommand() {
    const env = `PULUMI_BACKEND_URL='${this.env.PULUMI_BACKEND_URL}' PULUMI_CONFIG_PASSPHRASE=`;
    return `cd '${this.dir}' && ${env} pulumi destroy --stack ${STACK}`;
  }

  async init() {
    await this.run("pulumi", ["stack", "init", STACK, "--non-interactive"]);
  }

  configure(clusters: object) {
    const file = join(this.dir, `Pulumi.${STACK}.yaml`);
    const config = { "aws:region": this.region, "keelson:clusters": clusters };
    writeFileSync(file, yaml.stringify({ ...yaml.parse(readFileSync(file, "utf8")), config }, { version: "1.1" }));
  }

  /** Shows Pulumi's output as it comes. */
  async pulumi(...args: string[]) {
    const all = [...args, "--non-interactive", `--stack=${STACK}`];
    await execa("pulumi", all, { cwd: this.dir, env: this.env, stdin: "ignore", stdout: "inherit", stderr: "inherit" });
  }

  async saveKubeconfig(cluster: string) {
    const outputs = await this.run("pulumi", ["stack", "output", "--json", "--show-secrets", `--stack=${STACK}`]);
    writeFileSync(this.env.KUBECONFIG, JSON.parse(outputs).clusters[cluster].kubeconfig, { mode: 0o600 });
  }

  kubectl(args: string[], input?: object) {
    return this.run("kubectl", args, input && JSON.stringify(input));
  }

  async aws(...args: string[]) {
    return JSON.parse((await this.run("aws", [...args, `--region=${this.region}`, "--output=json"])) || "{}");
  }

  private async run(program: string, args: string[], input = "") {
    return (await execa(program, args, { cwd: this.dir, env: this.env, input })).stdout;
  }
}
