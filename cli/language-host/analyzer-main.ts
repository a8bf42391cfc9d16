/**
 * `pulumi-analyzer-policy ENGINE PROGRAM [-option=value…]`, through which older Pulumi CLIs start a policy pack, in
 * the pack's folder and with its stack in the environment.
 */
import { spawn } from "node:child_process";
import { exitCode, nodeCommand } from "./node-command";

const args = process.argv.slice(2);
const options = Object.fromEntries(args.map((arg) => /^-(\w+)=(.*)$/s.exec(arg)?.slice(1) ?? []));
const [engine = "", program = "."] = args.filter((arg) => !arg.startsWith("-"));
const command = nodeCommand("run-policy-pack", process.cwd(), options);

const pack = spawn(process.execPath, [...command.args, engine, program], {
  env: { ...process.env, ...command.env },
  stdio: ["ignore", "inherit", "inherit"],
});
pack.on("exit", (code, signal) => process.exit(exitCode(code, signal)));

const stop = (): boolean => pack.kill();
process.on("SIGINT", stop).on("SIGTERM", stop);
process.stdin.on("end", stop).resume();
