import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { decode, encode } from "@msgpack/msgpack";
import { join } from "node:path";
import { conda, type Place, type Running, scratch } from "../support";
import { type Block, proposedState, toTerraform } from "./mapping";

const VERSION = "6.46.0";
const HANDSHAKE = {
  TF_PLUGIN_MAGIC_COOKIE: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
  PLUGIN_PROTOCOL_VERSIONS: "5",
};

/** A resource as Terraform keeps it. */
export interface Stored {
  readonly state: any;
  readonly private?: Buffer;
}

export const ABSENT: Stored = { state: null };

const pack = (value: unknown) => ({ msgpack: encode(value) });

/** The real AWS provider for Terraform, which Pulumi's wraps, as one process that serves a whole test file. */
export class TerraformAws {
  schemas: any;

  private constructor(
    private readonly running: Running,
    private readonly client: any,
  ) {}

  static async start(place: Place, env: Record<string, string>) {
    const bin = await conda("terraform-aws", [`terraform-provider-aws=${VERSION}`]);
    const folder = join(bin, "../plugins/registry.terraform.io/hashicorp/aws", VERSION, "linux_amd64");
    const running = place.start([join(folder, `terraform-provider-aws_v${VERSION}`)], {
      env: { ...env, ...HANDSHAKE, TMPDIR: scratch("tf"), TF_LOG_SDK: "ERROR", TF_LOG_PROVIDER_AWS: "ERROR" },
    });
    await running.waitFor(/\|grpc\|/);
    const socket = /\|unix\|(.*?)\|grpc\|/.exec(running.output)![1];
    const { tfplugin5 }: any = grpc.loadPackageDefinition(
      loadSync(join(__dirname, "tfplugin.proto"), { defaults: true }),
    );
    const options = { "grpc.max_receive_message_length": -1, "grpc.enable_http_proxy": 0 };
    const terraform = new TerraformAws(
      running,
      new tfplugin5.Provider(`unix://${socket}`, grpc.credentials.createInsecure(), options),
    );
    terraform.schemas = await terraform.call("GetSchema", {});
    const config = toTerraform(terraform.schemas.provider.block, { maxRetries: 2, skipMetadataApiCheck: "true" });
    await terraform.call("Configure", { terraformVersion: "1.11.0", config: pack(config) });
    return terraform;
  }

  block(type: string): Block {
    return this.schemas.resources[type].block;
  }

  validate(type: string, config: unknown) {
    return this.call("ValidateResourceTypeConfig", { type, value: pack(config) });
  }

  async plan(type: string, prior: Stored, config: unknown): Promise<Stored & { replaces: string[] }> {
    const next = proposedState(this.block(type), prior.state, config);
    const plan = await this.change("PlanResourceChange", type, prior, { state: next, private: prior.private }, config);
    return { ...plan, replaces: plan.replaces.map((path: any) => path.steps[0].attribute) };
  }

  async apply(type: string, prior: Stored, config: unknown): Promise<Stored> {
    return this.change("ApplyResourceChange", type, prior, await this.plan(type, prior, config), config);
  }

  async destroy(type: string, prior: Stored) {
    await this.change("ApplyResourceChange", type, prior, { state: null, private: prior.private }, null);
  }

  read(type: string, stored: Stored): Promise<Stored> {
    return this.call("ReadResource", { type, value: pack(stored.state), private: stored.private });
  }

  /** What `read` needs in order to find a resource that is in no state. */
  async import(type: string, id: string): Promise<Stored> {
    const [found] = (await this.call("ImportResourceState", { type, id })).resources;
    return { state: decode(found.value.msgpack), private: found.private };
  }

  async lookUp(type: string, config: unknown) {
    return (await this.call("ReadDataSource", { type, value: pack(config) })).state;
  }

  async stop() {
    this.client.close();
    await this.running.kill();
  }

  private change(method: string, type: string, prior: Stored, next: Stored, config: unknown) {
    const values = { prior: pack(prior.state), next: pack(next.state), config: pack(config) };
    return this.call(method, { type, ...values, private: next.private });
  }

  private async call(method: string, request: any) {
    const answer: any = await new Promise((resolve, reject) =>
      this.client[method](request, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value))),
    );
    const errors = (answer.diagnostics ?? []).filter(({ severity }: any) => severity === 1);
    if (errors.length) {
      const where = (path: any) => path?.steps.map((step: any) => step.attribute).join(".") ?? "";
      throw new Error(errors.map((e: any) => `${request.type} ${where(e.path)}: ${e.summary} ${e.detail}`).join("\n"));
    }
    return { ...answer, state: answer.state && decode(answer.state.msgpack) };
  }
}
