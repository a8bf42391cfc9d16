/** A stand-in for Pulumi's `aws` plugin. Like the real one, it hands every call to the Terraform provider. */
import * as grpc from "@grpc/grpc-js";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import * as proto from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import { randomBytes } from "node:crypto";
import { inputsIn, pulumiKey, same, toPulumi, toTerraform } from "./mapping";
import { ABSENT, type Stored, type TerraformAws } from "./terraform";
import { AUTO_NAMES, terraformType } from "./types";

const plain = (struct?: Struct): any => struct?.toJavaScript() ?? {};
const stored = (outputs: any): Stored => ({
  state: JSON.parse(outputs.__state),
  private: Buffer.from(outputs.__private, "base64"),
});

export async function serveAwsPlugin(terraform: TerraformAws, socket: string) {
  const typeIn = (request: { getUrn(): string }) => terraformType(request.getUrn().split("::")[2]!.split("$").at(-1)!);
  const configOf = (type: string, inputs: any) => toTerraform(terraform.block(type), inputs);
  const outputsOf = (type: string, { state, private: extra }: Stored) =>
    Struct.fromJavaScript({
      ...toPulumi(terraform.block(type), state),
      __state: JSON.stringify(state),
      __private: extra?.toString("base64") ?? "",
    });
  const change = (type: string, prior: Stored, inputs: any, preview: boolean) =>
    terraform[preview ? "plan" : "apply"](type, prior, configOf(type, inputs));

  const methods: Record<string, (request: any) => unknown> = {
    getPluginInfo: () => new PluginInfo().setVersion("7.48.0"),
    cancel: () => new Empty(),
    checkConfig: (request: proto.CheckRequest) => new proto.CheckResponse().setInputs(request.getNews()),
    diffConfig: () => new proto.DiffResponse(),
    configure: () => new proto.ConfigureResponse().setSupportspreview(true),

    async check(request: proto.CheckRequest) {
      const [type, inputs] = [typeIn(request), plain(request.getNews())];
      const nameKey = AUTO_NAMES[type];
      if (nameKey) {
        const fresh = `${request.getUrn().split("::").at(-1)}-${randomBytes(4).toString("hex").slice(1)}`;
        inputs[nameKey] ??= plain(request.getOlds())[nameKey] ?? fresh;
      }
      await terraform.validate(type, configOf(type, inputs));
      return new proto.CheckResponse().setInputs(Struct.fromJavaScript(inputs));
    },

    async diff(request: proto.DiffRequest) {
      const [type, olds] = [typeIn(request), plain(request.getOlds())];
      const prior = stored(olds);
      const plan = await terraform.plan(type, prior, configOf(type, inputsKeeping(request)));
      const changed = Object.keys(prior.state).filter((name) => !same(prior.state[name], plan.state[name]));
      const keys = (names: string[]) => names.map((name) => pulumiKey(terraform.block(type), name));
      return new proto.DiffResponse()
        .setChanges(proto.DiffResponse.DiffChanges[changed.length ? "DIFF_SOME" : "DIFF_NONE"])
        .setDiffsList(keys(changed))
        .setReplacesList(keys(changed.filter((name) => plan.replaces.includes(name))));
    },

    async create(request: proto.CreateRequest) {
      const type = typeIn(request);
      const made = await change(type, ABSENT, plain(request.getProperties()), request.getPreview());
      // Some newer resources have no `id`, and the real plugin makes one up for them too.
      const id = request.getPreview() ? "" : (made.state.id ?? randomBytes(8).toString("hex"));
      return new proto.CreateResponse().setId(id).setProperties(outputsOf(type, made));
    },

    async update(request: proto.UpdateRequest) {
      const type = typeIn(request);
      const made = await change(type, stored(plain(request.getOlds())), inputsKeeping(request), request.getPreview());
      return new proto.UpdateResponse().setProperties(outputsOf(type, made));
    },

    async read(request: proto.ReadRequest) {
      const type = typeIn(request);
      const olds = plain(request.getProperties());
      const found = await terraform.read(
        type,
        olds.__state ? stored(olds) : await terraform.import(type, request.getId()),
      );
      if (!found.state) return new proto.ReadResponse();
      return new proto.ReadResponse()
        .setId(request.getId())
        .setProperties(outputsOf(type, found))
        .setInputs(
          olds.__state ? request.getInputs() : Struct.fromJavaScript(inputsIn(terraform.block(type), found.state)),
        );
    },

    async delete(request: proto.DeleteRequest) {
      await terraform.destroy(typeIn(request), stored(plain(request.getProperties())));
      return new Empty();
    },

    async invoke(request: proto.InvokeRequest) {
      const type = terraformType(request.getTok());
      const { block } = terraform.schemas.sources[type];
      const found = await terraform.lookUp(type, toTerraform(block, plain(request.getArgs())));
      const result = toPulumi(block, found);
      // The resource shows this list as its element, and the function as a list.
      if (result.certificateAuthority) result.certificateAuthorities = [result.certificateAuthority];
      return new proto.InvokeResponse().setReturn(Struct.fromJavaScript(result));
    },
  };

  const handlers = Object.entries(methods).map(([name, method]) => [
    name,
    (call: any, done: any) =>
      Promise.resolve(call.request)
        .then(method)
        .then(
          (answer) => done(null, answer),
          // The text travels in a header, which HTTP/2 drops if it ends with a space.
          (error) => done({ code: grpc.status.UNKNOWN, details: error.message.trim() }),
        ),
  ]);
  const server = new grpc.Server();
  server.addService(ResourceProviderService as any, Object.fromEntries(handlers));
  await new Promise((resolve, reject) =>
    server.bindAsync(`unix://${socket}`, grpc.ServerCredentials.createInsecure(), (e) => (e ? reject(e) : resolve(e))),
  );
  return server;
}

/** The new inputs, with each ignored path as the state has it. */
function inputsKeeping(request: proto.DiffRequest | proto.UpdateRequest) {
  const [inputs, olds] = [plain(request.getNews()), plain(request.getOlds())];
  for (const path of request.getIgnorechangesList().map((text) => text.split("."))) {
    const key = path.pop()!;
    const [to, from] = [inputs, olds].map((root) => path.reduce((inner, step) => inner?.[step], root));
    if (to && from && key in from) to[key] = from[key];
  }
  return inputs;
}
