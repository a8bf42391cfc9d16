import { Client } from "ssh2";
import { Authentication } from "./authentication";
import { BuiltInConnection } from "./built-in-connection";
import { awaitLogin, type Connection, KEEPALIVE, type LoginPlan } from "./connection";
import { LoginRefused, PasswordRefused, unreachable } from "./connection";
import { hostKeyOf } from "./known-hosts";
import { ConnectionError } from "./shell";

type ClientError = Error & { level?: string };

/** The server takes no key exchange, cipher or type of host key that the built-in client has. */
export class NoCommonAlgorithm extends ConnectionError {}

export async function logInBuiltIn(plan: LoginPlan): Promise<Connection> {
  const { target, resolved, policy } = plan;
  const authentication = new Authentication(target, resolved);
  const explain = (error: ClientError): ConnectionError => {
    if (authentication.sentPassword) return new PasswordRefused(resolved.who);
    if (error.level === "client-authentication" || /too many authentication/i.test(error.message)) {
      return new LoginRefused(resolved, authentication.notes);
    }
    const failure = unreachable(resolved, error);
    return /no matching/.test(error.message) ? new NoCommonAlgorithm(failure.reason, failure.message) : failure;
  };

  const sock = await plan.openSocket();
  const client = new Client();
  const connection = new BuiltInConnection(client, sock, plan);
  const ready = new Promise<void>((resolve, reject) => {
    authentication.onSecondPrompt = () => reject(new PasswordRefused(resolved.who));
    // An agent that is gone is no reason to give up: the next method is tried.
    client.on("error", (error: ClientError) => error.level === "agent" || reject(explain(error)));
    client.on("close", () => reject(explain(new Error("the server closed the connection")))).on("ready", resolve);
    client.connect({
      sock,
      username: resolved.user,
      readyTimeout: 0,
      keepaliveInterval: KEEPALIVE.seconds * 1000,
      keepaliveCountMax: KEEPALIVE.count,
      algorithms: { serverHostKey: policy.algorithms },
      authHandler: authentication.handler,
      hostVerifier: (key: Buffer) => {
        const objection = policy.objection(hostKeyOf(key));
        if (objection) reject(new ConnectionError("host-key", objection));
        return objection === undefined;
      },
    });
  });
  try {
    await awaitLogin(plan, ready);
    // A tunnel stays half open when its far end closes, and ssh2 would then neither fail a command nor send keep-alives.
    sock.once("end", () => sock.destroy());
    return connection;
  } catch (error) {
    sock.destroy();
    throw error;
  }
}
