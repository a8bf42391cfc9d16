import type { handleUnaryCall, sendUnaryData, UntypedServiceImplementation } from "@grpc/grpc-js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import * as pb from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { setMaxListeners } from "node:events";
import type { HostConnection } from "../../core/connection";
import { type Declaration, DECLARATIONS_VARIABLE } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { sameValue } from "../../core/objects";
import { recoveryRequest } from "../../core/recovery";
import { holdsUrlCredential } from "../../core/url-credentials";
import { pluginFunction, resourceType } from "../registry";
import { Shells } from "../ssh/pool";
import { type Context, createContext, type RunMemory } from "./context";
import type { EngineLog } from "./engine-log";
import { grpcError } from "./grpc-errors";
import * as lifecycle from "./lifecycle";
import { decode, encode, plainProperties, type Properties, sealKeys } from "./wire";

const { DIFF_NONE, DIFF_SOME } = pb.DiffResponse.DiffChanges;

/** The engine's provider protocol, on top of the resource types in the registry. */
export class ProviderService {
  private config: HostConnection = {};
  private readonly memory: RunMemory = { recovery: recoveryRequest(process.env) };
  private readonly cancellation = new AbortController();
  private readonly shells = new Shells(this.cancellation.signal);

  constructor(private readonly log: EngineLog) {
    setMaxListeners(0, this.cancellation.signal);
  }

  /** Aborts every command and wait, and logs out. */
  cancel(): void {
    this.cancellation.abort(new UserError("cancelled"));
    // After the aborted commands have ended their sessions.
    setImmediate(() => this.shells.disconnect());
  }

  handlers(): UntypedServiceImplementation {
    return {
      getPluginInfo: this.unary(() => new PluginInfo()),
      checkConfig: this.unary((request: pb.CheckRequest) => new pb.CheckResponse().setInputs(request.getNews())),
      diffConfig: this.unary((request: pb.DiffRequest) => this.diffConfig(request)),
      configure: this.unary((request: pb.ConfigureRequest) => this.configure(request)),
      invoke: this.unary((request: pb.InvokeRequest) => this.invoke(request)),
      check: this.unary((request: pb.CheckRequest) => this.check(request)),
      diff: this.unary((request: pb.DiffRequest) => this.diff(request)),
      create: this.unary((request: pb.CreateRequest) => this.create(request)),
      read: this.unary((request: pb.ReadRequest) => this.read(request)),
      update: this.unary((request: pb.UpdateRequest) => this.update(request)),
      delete: this.unary((request: pb.DeleteRequest) => this.delete(request)),
      cancel: this.unary(() => (this.cancel(), new Empty())),
    };
  }

  /** A new address or credential never replaces the provider, nor anything that it manages. */
  private diffConfig(request: pb.DiffRequest): pb.DiffResponse {
    const [olds, news] = [decode(request.getOlds()), decode(request.getNews())];
    const keys = new Set([...Object.keys(olds.values), ...Object.keys(news.values)]);
    const changed = [...keys].filter((key) => !sameValue(olds.values[key], news.values[key]));
    return new pb.DiffResponse().setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE).setDiffsList(changed);
  }

  private configure(request: pb.ConfigureRequest): pb.ConfigureResponse {
    const { label, ...config } = decode(request.getArgs()).values;
    this.config = typeof label === "string" ? { ...config, name: label } : config;
    const declared = JSON.parse(process.env[DECLARATIONS_VARIABLE] ?? "{}") as Declaration & { hosts?: unknown[] };
    if (declared.hosts?.includes(label)) this.memory.declaration = declared;
    return new pb.ConfigureResponse().setAcceptsecrets(true).setSupportspreview(true);
  }

  private async invoke(request: pb.InvokeRequest): Promise<pb.InvokeResponse> {
    const result = await pluginFunction(request.getTok())(decode(request.getArgs()).values, this.context(""));
    return new pb.InvokeResponse().setReturn(encode(plainProperties(result)));
  }

  private check(request: pb.CheckRequest): pb.CheckResponse {
    const { values, unknown } = decode(request.getNews());
    const type = typeOf(request);
    const failures = type.check?.({ news: values, unknown }) ?? [];
    const isSecret = (key: string, value: unknown): boolean =>
      type.secretInputs?.includes(key) || holdsUrlCredential(value);
    return new pb.CheckResponse()
      .setInputs(sealKeys(request.getNews(), isSecret))
      .setFailuresList(failures.map(([key, reason]) => new pb.CheckFailure().setProperty(key).setReason(reason)));
  }

  private diff(request: pb.DiffRequest): pb.DiffResponse {
    const [olds, news] = [decode(request.getOlds()), decode(request.getNews())];
    const [context, declared] = [this.context(request.getUrn()), decode(request.getOldInputs())];
    const { changed, replaces } = lifecycle.diff(
      typeOf(request),
      olds,
      news,
      context,
      declared,
      this.config.renamedFrom,
    );
    return new pb.DiffResponse()
      .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
      .setDiffsList([...changed])
      .setReplacesList([...replaces])
      .setDeletebeforereplace(replaces.length > 0);
  }

  private async create(request: pb.CreateRequest): Promise<pb.CreateResponse> {
    const state = await this.change(request, decode(request.getProperties()));
    return new pb.CreateResponse()
      .setId(request.getPreview() ? "" : idOf(request.getUrn()))
      .setProperties(encode(state));
  }

  private async update(request: pb.UpdateRequest): Promise<pb.UpdateResponse> {
    const state = await this.change(request, decode(request.getNews()), decode(request.getOlds()));
    return new pb.UpdateResponse().setProperties(encode(state));
  }

  private async change(
    request: pb.CreateRequest | pb.UpdateRequest,
    news: Properties,
    olds?: Properties,
  ): Promise<Properties> {
    const [type, context] = [typeOf(request), this.context(request.getUrn())];
    if (!request.getPreview()) return lifecycle.apply(type, news, olds, context);
    if (olds) await lifecycle.foresee(type, news, olds, context);
    return lifecycle.preview(type, news, olds, context);
  }

  private async read(request: pb.ReadRequest): Promise<pb.ReadResponse> {
    const olds = decode(request.getProperties());
    if (!("ready" in olds.values)) {
      throw new UserError("Keelson's resources are not imported by id. Name what exists with `adopt` instead.");
    }
    const state = await lifecycle.read(typeOf(request), olds, this.context(request.getUrn()));
    const response = new pb.ReadResponse();
    return state
      ? response.setId(request.getId()).setProperties(encode(state)).setInputs(request.getInputs())
      : response;
  }

  private async delete(request: pb.DeleteRequest): Promise<Empty> {
    await lifecycle.remove(typeOf(request), decode(request.getProperties()), this.context(request.getUrn()));
    return new Empty();
  }

  private context(urn: string): Context {
    const [stack = "", project = ""] = urn.replace("urn:pulumi:", "").split("::");
    const { config, memory, shells, log, cancellation } = this;
    return createContext({
      project,
      stack,
      config,
      memory,
      shells,
      signal: cancellation.signal,
      log: log.write.bind(log, urn),
    });
  }

  private unary<Request extends object, Response>(
    handle: (request: Request) => Response | Promise<Response>,
  ): handleUnaryCall<Request, Response> {
    const answer = async (request: Request, reply: sendUnaryData<Response>): Promise<void> => {
      const urn = (request as Partial<pb.CheckRequest>).getUrn?.() ?? "";
      try {
        const response = await handle(request);
        await this.log.sent(urn);
        reply(null, response);
      } catch (error) {
        await this.log.sent(urn);
        reply(grpcError(error, idOf(urn)));
      }
    };
    return ({ request }, reply) => void answer(request, reply);
  }
}

function typeOf(request: { getUrn(): string }): lifecycle.AnyResourceType {
  return resourceType(request.getUrn().split("::")[2]?.split("$").at(-1) ?? "");
}

/** A resource's id is its first name. What identifies it on a host is in its state. */
function idOf(urn: string): string {
  return urn.split("::").slice(3).join("::");
}
