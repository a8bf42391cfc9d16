import type { RunRequest } from "@pulumi/pulumi/proto/language_pb";
import { spawn } from "node:child_process";
import { nodeCommand } from "./node-command";

/** The SDK exits with this code once it has sent the error to the engine itself. */
const alreadyLogged = 32;

export interface Outcome {
  readonly error?: string;
  /** The run failed, and there is nothing more to say. */
  readonly bail?: boolean;
}

/** Runs a Pulumi program to its end. Aborting `signal` interrupts it. */
export function runProgram(request: RunRequest, engine: string, signal: AbortSignal): Promise<Outcome> {
  const info = request.getInfo();
  const directory = info?.getProgramDirectory() || request.getPwd();
  const command = nodeCommand("run", directory, info?.getOptions()?.toJavaScript() ?? {});
  const flags = {
    monitor: request.getMonitorAddress(),
    engine,
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info?.getRootDirectory(),
    stack: request.getStack(),
    pwd: directory,
    parallel: request.getParallel(),
    "dry-run": request.getDryrun(),
  };
  const args = [
    ...command.args,
    ...Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : [])),
    info?.getEntryPoint() || request.getProgram() || ".",
    ...request.getArgsList(),
  ];
  const env = {
    ...process.env,
    ...command.env,
    ...configEnv(request.getConfigMap(), request.getConfigsecretkeysList()),
  };

  return new Promise((resolve) => {
    const stdio = ["ignore", "inherit", "inherit"] as const;
    const child = spawn(process.execPath, args, {
      cwd: directory,
      env,
      stdio: [...stdio],
      signal,
      killSignal: "SIGINT",
    });
    child.on("error", (error) => signal.aborted || resolve({ error: `Could not start Node.js: ${error.message}` }));
    child.on("exit", (code, killedBy) => {
      if (code === 0 && !signal.aborted) resolve({});
      else if (code === alreadyLogged || signal.aborted) resolve({ bail: true });
      else
        resolve({ error: killedBy ? `The program was ended by ${killedBy}` : `The program exited with code ${code}` });
    });
  });
}

/** A stack's configuration, in the variables from which the SDK reads it. */
export function configEnv(
  config: { toArray(): [string, string][] },
  secretKeys: readonly string[],
): Record<string, string> {
  return {
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(config.toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(secretKeys),
  };
}
