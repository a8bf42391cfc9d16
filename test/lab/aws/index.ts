import { writeFileSync } from "node:fs";
import { createServer as createHttpServer, type IncomingMessage } from "node:http";
import { BlockList, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { checkout, debian, Host, type KubeApi, kubernetesProvider, type ProjectOptions, scratch } from "../support";
import { serveAwsPlugin } from "./aws-plugin";
import { Ec2Gaps } from "./ec2-gaps";
import { EksGaps, json } from "./eks-gaps";
import { ACCOUNT, type Answer, type Emulator, type Message, REGION, signed, startEmulators } from "./emulators";
import { type Gap, GAPS } from "./gaps";
import { SsoGaps } from "./sso-gaps";
import { TerraformAws } from "./terraform";

export { ACCOUNT, elements, REGION } from "./emulators";

const PORTS = { gateway: 4566, plugin: 4567, firstCluster: 16443 };
const GATEWAY = `http://127.0.0.1:${PORTS.gateway}`;

/** The provider asks before it deletes a hosted zone, and ministack does not know the call. */
const NO_DNSSEC =
  "<GetDNSSECResponse><Status><ServeSignature>NOT_SIGNING</ServeSignature></Status></GetDNSSECResponse>";

const ENVIRONMENT = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ENDPOINT_URL: GATEWAY,
  AWS_ACCESS_KEY_ID: ACCOUNT,
  AWS_SECRET_ACCESS_KEY: "lab",
  AWS_REGION: REGION,
  KEELSON_ADDRESS_URL: `${GATEWAY}/lab/address`,
  KEELSON_LOG_WATCH_SECONDS: "0",
  NO_PROXY: "127.0.0.1",
};

/** An AWS account inside a network namespace that has only loopback. */
export class LabAws {
  /** The name of the role that deploys, and its address on the internet. A test may change them between commands. */
  deployer = { role: "platform", address: "203.0.113.7" };
  /** The API server behind each cluster's endpoint. */
  readonly apiServers = new Map<string, KubeApi>();
  /** The cluster named by each connection to an endpoint so far. */
  readonly connections: string[] = [];
  readonly eks: EksGaps;
  /** A test may add its own, such as a passing fault. */
  readonly gaps: Gap[];
  /** The upgrade insights of every cluster, as DescribeInsight gives them. */
  readonly insights: any[] = [];
  private readonly ec2: Ec2Gaps;
  private readonly sso: SsoGaps;
  private readonly ports = new Map<string, number>();
  private readonly bin = scratch("aws-bin");

  private constructor(
    readonly host: Host,
    readonly ministack: Emulator,
    readonly moto: Emulator,
  ) {
    this.ec2 = new Ec2Gaps(ministack);
    this.sso = new SsoGaps(ministack, moto);
    this.eks = new EksGaps(ministack, moto, {
      caller: () => this.caller,
      endpointOf: (name) => this.openEndpoint(name),
    });
    this.gaps = GAPS.map((make) => make(this));
  }

  static async start() {
    await debian(["curl"]);
    const host = await Host.create("aws");
    const { ministack, moto } = await startEmulators(host);
    const aws = new LabAws(host, ministack, moto);
    await aws.serveGateway();
    await aws.servePlugins(await TerraformAws.start(host, ENVIRONMENT));
    return aws;
  }

  async projectOptions(): Promise<ProjectOptions> {
    const plugins = { aws: this.bin, eks: this.bin, kubernetes: await kubernetesProvider() };
    // Writing the state after each of hundreds of steps is slow.
    return { on: this.host, plugins, path: [this.bin], env: { ...ENVIRONMENT, PULUMI_SKIP_CHECKPOINTS: "true" } };
  }

  /** Asks the EKS API, as a user would. `undefined` for what does not exist. */
  async describe(path: string) {
    const answer = await this.eks.answer({ method: "GET", url: path, headers: signed("eks"), body: "" });
    return answer.status < 300 ? JSON.parse(answer.body) : undefined;
  }

  /** Adds groups to Identity Center. */
  async addGroups(...names: string[]) {
    const { Instances } = await this.moto.json("sso", "POST", "/", {}, "SWBExternalService.ListInstances");
    const { IdentityStoreId } = Instances[0];
    for (const DisplayName of names) {
      await this.moto.json(
        "identitystore",
        "POST",
        "/",
        { IdentityStoreId, DisplayName },
        "AWSIdentityStore.CreateGroup",
      );
    }
  }

  private get caller() {
    return `arn:aws:iam::${ACCOUNT}:role/${this.deployer.role}`;
  }

  private async serveGateway() {
    const server = createHttpServer(async (request: IncomingMessage, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      const message = { method: request.method!, url: request.url!, headers: request.headers, body };
      const answer = await this.route(message).catch((error) => json({ message: error.stack }, 400));
      const { "content-length": _length, "transfer-encoding": _chunks, ...headers } = answer.headers;
      response.writeHead(answer.status, headers).end(answer.body);
    });
    await this.host.listen(server, PORTS.gateway);
  }

  private async route(message: Message): Promise<Answer> {
    if (message.url === "/lab/address") return { status: 200, headers: {}, body: `${this.deployer.address}\n` };
    if (message.url.startsWith("/lab/token/")) return this.token(message.url.split("/").at(-1)!);
    const signature = /Credential=(?:[^/]+\/){3}([^/]+)/.exec(message.headers.authorization);
    return this.call(message.url === "/lab/cli" ? "cli" : signature![1]!, message);
  }

  /** A call as the gateway takes it. The service `cli` is a command of the AWS CLI, with one argument on each line. */
  call(service: string, message: Message): Promise<Answer> {
    const from =
      (index: number) =>
      (passed: Message): Promise<Answer> =>
        this.gaps[index]?.(service, passed, from(index + 1)) ?? this.emulate(service, passed);
    return from(0)(message);
  }

  private async emulate(service: string, message: Message): Promise<Answer> {
    if (service === "cli") return { status: 404, headers: {}, body: `The lab's aws lacks: ${message.body}` };
    if (service === "eks") return this.eks.answer(message);
    if (service === "sso") return this.sso.answer(message);
    if (service === "identitystore") return this.moto.send(message);
    if (message.url.endsWith("/dnssec")) return { status: 200, headers: {}, body: NO_DNSSEC };
    if (service === "ec2") return this.ec2.answer(message);
    const answer = await this.ministack.send(message);
    if (service !== "sts") return answer;
    const session = `arn:aws:sts::${ACCOUNT}:assumed-role/${this.deployer.role}/${Date.now()}`;
    return { ...answer, body: answer.body.replace(/<Arn>.*?<\/Arn>/, `<Arn>${session}</Arn>`) };
  }

  /** A token that the API server accepts only while the caller has an administrator's access entry. */
  private async token(cluster: string) {
    const found = await this.describe(
      `/clusters/${cluster}/access-entries/${encodeURIComponent(this.caller)}/access-policies`,
    );
    const admin = found?.associatedAccessPolicies.some(({ policyArn }: any) =>
      policyArn.endsWith("ClusterAdminPolicy"),
    );
    const token = admin ? this.apiServers.get(cluster)!.token : "nobody";
    return json({ apiVersion: "client.authentication.k8s.io/v1beta1", kind: "ExecCredential", status: { token } });
  }

  /** Leads to the cluster's API server only while the cluster exists and its allow-list has the deployer. */
  private async openEndpoint(cluster: string) {
    const api = this.apiServers.get(cluster);
    if (!this.ports.has(cluster)) {
      this.ports.set(cluster, PORTS.firstCluster + this.ports.size);
      const server = createServer((client) => {
        this.connections.push(cluster);
        if (api && this.admits(cluster)) relay(client, { host: "127.0.0.1", port: api.port });
        else client.destroy();
      });
      await this.host.listen(server, this.ports.get(cluster)!);
    }
    const certificateAuthority = { data: btoa(api?.certificateAuthority ?? "none") };
    return { endpoint: `https://127.0.0.1:${this.ports.get(cluster)}`, certificateAuthority };
  }

  private admits(cluster: string) {
    const network = this.eks.overlays.get(`/clusters/${cluster}`)?.resourcesVpcConfig;
    const allowed = new BlockList();
    for (const [address, prefix] of network?.publicAccessCidrs.map((cidr: string) => cidr.split("/")) ?? []) {
      allowed.addSubnet(address, Number(prefix));
    }
    return network?.endpointPublicAccess && allowed.check(this.deployer.address);
  }

  private async servePlugins(terraform: TerraformAws) {
    const path = join(scratch("aws-plugin"), "socket");
    await serveAwsPlugin(terraform, path);
    await this.host.listen(
      createServer((client) => relay(client, { path })),
      PORTS.plugin,
    );
    const script = (name: string, text: string) =>
      writeFileSync(join(this.bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
    script("pulumi-resource-aws", `echo ${PORTS.plugin}; exec sleep infinity`);
    script(
      "pulumi-resource-eks",
      `cd "${checkout}"; exec node --require ./bin/typescript.js "${__dirname}/eks-plugin.ts" "$@"`,
    );
    script(
      "aws",
      `case "$*" in
        --version) echo aws-cli/2.30.0 ;;
        "eks get-token --cluster-name "*) exec curl -sf "${GATEWAY}/lab/token/$4" ;;
        *)
          answer=$(printf '%s\\n' "$@" | curl -s --fail-with-body --data-binary @- "${GATEWAY}/lab/cli") ||
            { printf '%s\\n' "$answer" >&2; exit 254; }
          printf '%s\\n' "$answer" ;;
      esac`,
    );
  }
}

function relay(client: Socket, to: any) {
  const server = connect(to).setNoDelay();
  client.setNoDelay().pipe(server).pipe(client);
  for (const end of [client, server])
    end.on("error", () => {}).on("close", () => [client, server].map((e) => e.destroy()));
}
