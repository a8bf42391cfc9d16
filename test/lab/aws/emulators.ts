import { request } from "node:http";
import { join } from "node:path";
import { cached, local, type Place, scratch } from "../support";

export const ACCOUNT = "111122223333";
export const REGION = "eu-west-1";

export interface Message {
  method: string;
  url: string;
  headers: Record<string, any>;
  body: string;
}

export interface Answer {
  status: number;
  headers: Record<string, any>;
  body: string;
}

const PACKAGES = ["ministack==1.5.33", "moto[ssoadmin]==5.2.7", "flask==3.1.3", "flask-cors==6.0.5"];

function install() {
  return cached("aws-emulators", PACKAGES, async (folder) => {
    await local.run(["python3", "-m", "venv", folder]);
    await local.run([join(folder, "bin", "pip"), "install", "--quiet", ...PACKAGES]);
  });
}

/** An emulator on a Unix socket. It takes the account, region and service from a signature that it does not verify. */
export class Emulator {
  constructor(private readonly socketPath: string) {}

  send({ method, url, headers, body }: Message) {
    const { "transfer-encoding": _chunks, "accept-encoding": _gzip, ...kept } = headers;
    return new Promise<Answer>((resolve, reject) => {
      const all = { ...kept, "content-length": Buffer.byteLength(body) };
      const options = { socketPath: this.socketPath, method, path: url, headers: all, agent: false };
      const sent = request(options, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode!, headers: response.headers, body: text });
      });
      sent.on("error", reject).end(body);
    });
  }

  /** A call to a service with a REST or JSON interface. */
  async json(service: string, method: string, url: string, body?: unknown, target?: string) {
    const headers = {
      ...signed(service),
      "content-type": target ? "application/x-amz-json-1.1" : "application/json",
      ...(target && { "x-amz-target": target }),
    };
    const answer = await this.send({ method, url, headers, body: body ? JSON.stringify(body) : "" });
    return answer.status < 300 ? JSON.parse(answer.body || "{}") : undefined;
  }

  /** A call to a service with a query interface, such as EC2 or IAM. It answers in XML. */
  async query(service: string, parameters: Record<string, string>) {
    const headers = { ...signed(service), "content-type": "application/x-www-form-urlencoded" };
    const answer = await this.send({ method: "POST", url: "/", headers, body: `${new URLSearchParams(parameters)}` });
    if (answer.status >= 300) throw new Error(answer.body);
    return answer.body;
  }
}

export function signed(service: string) {
  const scope = `${ACCOUNT}/20260101/${REGION}/${service}/aws4_request`;
  return { host: "127.0.0.1", authorization: `AWS4-HMAC-SHA256 Credential=${scope}, SignedHeaders=host, Signature=0` };
}

/** The text of every element of this name. */
export const elements = (xml: string, name: string) =>
  [...xml.matchAll(new RegExp(`<${name}>(.*?)</${name}>`, "gs"))].map((match) => match[1]!);

/** Starts ministack, and moto for what ministack lacks: Fargate profiles and Identity Center. */
export async function startEmulators(place: Place) {
  const [bin, dir] = [join(await install(), "bin"), scratch("aws")];
  const env = { AWS_EC2_METADATA_DISABLED: "true", TMPDIR: dir };
  const ministack = new Emulator(join(dir, "ministack"));
  const moto = new Emulator(join(dir, "moto"));
  const first = place.start(
    [join(bin, "hypercorn"), "ministack.app:app", "--workers=0", `--bind=unix:${dir}/ministack`],
    {
      env: { ...env, MINISTACK_REGION: REGION, LOG_LEVEL: "WARNING" },
    },
  );
  const second = place.start([join(bin, "moto_server"), "--host", `unix://${dir}/moto`], {
    env: { ...env, MOTO_ACCOUNT_ID: ACCOUNT },
  });
  await Promise.all([
    first.until("ministack", () => ministack.json("eks", "GET", "/clusters")),
    second.until("moto", () => moto.json("eks", "GET", "/clusters")),
  ]);
  return { ministack, moto };
}
