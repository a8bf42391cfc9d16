import type { ServerWritableStream } from "@grpc/grpc-js";
import { type RunPluginRequest, RunPluginResponse } from "@pulumi/pulumi/proto/language_pb";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { UserError } from "../../core/errors";
import { exitCode, nodeCommand } from "./node-command";
import { relayPolicyPack } from "./policy-relay";

type Call = ServerWritableStream<RunPluginRequest, RunPluginResponse>;

/** Runs a policy pack for the engine, and streams its output, until it exits or `signal` is aborted. */
export async function runPlugin(call: Call, signal: AbortSignal): Promise<void> {
  const { request } = call;
  if (request.getKind() !== "analyzer") {
    throw new UserError(`A ${request.getKind()} plugin that runs from source needs Pulumi's official release.`);
  }
  const directory = request.getInfo()?.getProgramDirectory() ?? request.getPwd();
  const command = nodeCommand("run-policy-pack", directory, request.getInfo()?.getOptions()?.toJavaScript() ?? {});
  const engine = request.getArgsList().at(-1) ?? "";
  const print = (line: string): boolean => call.write(new RunPluginResponse().setStdout(Buffer.from(`${line}\n`)));

  const startPack = (stackEnv: Record<string, string>): Promise<number> =>
    new Promise((resolve, reject) => {
      const env = { ...parseEnv(request.getEnvList()), ...command.env, ...stackEnv };
      const pack = spawn(process.execPath, [...command.args, engine, directory], { cwd: directory, env, signal });
      let errors = "";
      const lines = createInterface({ input: pack.stdout });
      lines.once("line", (port) => {
        lines.on("line", print);
        if (/^\d+$/.test(port)) resolve(Number(port));
        else reject(new UserError(`The policy pack printed "${port}" in place of its port.`));
      });
      pack.stderr.on("data", (data: Buffer) => {
        errors += data.toString();
        call.write(new RunPluginResponse().setStderr(data));
      });
      pack.on("error", reject);
      pack.on("close", (code, killedBy) => {
        reject(new UserError(`The policy pack in ${directory} did not start.\n${errors}`));
        call.write(new RunPluginResponse().setExitcode(exitCode(code, killedBy)));
        call.end();
      });
    });

  print(String(await relayPolicyPack(startPack, signal)));
}

/** `NAME=value` entries, of which the last wins. */
function parseEnv(entries: readonly string[]): Record<string, string> {
  return Object.fromEntries(entries.map((entry) => [entry.split("=", 1)[0], entry.slice(entry.indexOf("=") + 1)]));
}
