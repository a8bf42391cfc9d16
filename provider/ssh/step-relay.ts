import { once } from "node:events";
import { type AddressInfo, createServer, type Server as Listener } from "node:net";
import { type AuthContext, type ParsedKey, Server, type ServerChannel, utils } from "ssh2";
import { messageOf, UserError } from "../../core/errors";
import type { RelayConnection, RelayLoginArgs } from "../../core/resources/login";
import type { Context } from "../plugin/context";
import type { PluginFunction } from "../plugin/resource";
import { outputOf } from "./channel-output";
import { privateSocketPath } from "./helper-program";
import { generateKeyPair } from "./keygen";
import { runStep } from "./run-step";

/** What OpenSSH exits with when a command could not be run. */
const NOT_RUN = 255;
/** The agent protocol's answer to a request for keys: five bytes, of type 12, that count none. */
const NO_KEYS = Buffer.from([0, 0, 0, 5, 12, 0, 0, 0, 0]);

/**
 * The command provider knows no SSH configuration, certificate or ProxyCommand. So it logs in to this plugin, on
 * loopback and with keys that last for one run, and the plugin runs its commands on the machine.
 */
export const relayLogin: PluginFunction<RelayLoginArgs, RelayConnection> = async (args, context) => {
  const [own, client] = [generateKeyPair("relay"), generateKeyPair("steps")];
  const allowed = utils.parseKey(client.publicKey) as ParsedKey;
  const server = new Server({ hostKeys: [own.privateKey] }, (peer) => {
    peer.on("error", () => undefined);
    peer.on("authentication", (attempt) =>
      holds(attempt, allowed) ? attempt.accept() : attempt.reject(["publickey"]),
    );
    peer.on("session", (accept) =>
      accept().on("exec", (start, _refuse, { command }) => void relay(command, start(), args, context)),
    );
  });
  const listener = createServer({ noDelay: true }, (socket) => server.injectSocket(socket)).listen(0, "127.0.0.1");
  await serveFor(context.signal, listener);
  return {
    host: "127.0.0.1",
    port: (listener.address() as AddressInfo).port,
    user: "keelson",
    hostKey: own.publicKey,
    privateKey: client.privateKey,
    agentSocketPath: await emptyAgent(context.signal),
    dialErrorLimit: 0,
  };
};

/** Whether a login offers the key, or has signed with it. */
function holds(attempt: AuthContext, key: ParsedKey): boolean {
  if (attempt.method !== "publickey" || !attempt.key.data.equals(key.getPublicSSH())) return false;
  const { blob, signature } = attempt;
  return signature === undefined || (blob !== undefined && key.verify(blob, signature) === true);
}

async function relay(command: string, channel: ServerChannel, args: RelayLoginArgs, context: Context): Promise<void> {
  const { stdout, stderr, exit } = outputOf(channel);
  const streams = { stdin: channel, stdout, stderr };
  const abandoned = new AbortController();
  channel.on("error", () => undefined).on("close", () => abandoned.abort());
  const signal = AbortSignal.any([context.signal, abandoned.signal]);
  const step = args.refusal
    ? Promise.reject(new UserError(args.refusal))
    : runStep(command, streams, args, { ...context, signal });
  const code = await step.catch((error: unknown) => {
    stderr.write(`${args.machine}: ${messageOf(error)}\n`);
    return NOT_RUN;
  });
  exit(code);
}

/** The provider gives up if it cannot reach an agent that `SSH_AUTH_SOCK` names, even with a key. It gets this one. */
async function emptyAgent(signal: AbortSignal): Promise<string> {
  const path = privateSocketPath();
  const agent = createServer((socket) => socket.on("error", () => undefined).on("data", () => socket.write(NO_KEYS)));
  await serveFor(signal, agent.listen(path));
  return path;
}

async function serveFor(signal: AbortSignal, listener: Listener): Promise<void> {
  await once(listener.unref(), "listening");
  signal.addEventListener("abort", () => listener.close());
}
