import type { Command } from "commander";
import { printable } from "../../provider/printable";
import { DeployedStack } from "../deployed/stack";
import { type StackStatus, statusOf } from "../deployed/status";
import { STACK_OPTION } from "../engine/stack-location";
import { columns, counted, roughDuration } from "../text";

export function register(program: Command): void {
  program
    .command("status")
    .description("ask a stack's hosts, machines, clusters and add-ons how they are")
    .argument("[file]", "the stack file, as for --stack")
    .option(...STACK_OPTION)
    .option("--json", "print the answers as JSON")
    .action(async (file: string | undefined, { stack, json }: { stack?: string; json?: boolean }) => {
      const status = await DeployedStack.use(file ?? stack, statusOf);
      console.log(json ? JSON.stringify(status, null, 2) : printable(formatStatus(status)));
      process.exitCode = status.healthy ? 0 : 1;
    });
}

export function formatStatus({ stack, machines, clusters, unfinished }: StackStatus): string {
  const table = (heading: string[], rows: string[][]): string[] => (rows.length > 0 ? columns([heading, ...rows]) : []);
  const machineRows = Object.entries(machines).map(([name, { host, address, power, ssh }]) => [
    name,
    host ?? "-",
    address || "-",
    power ?? "-",
    ssh ? "yes" : "no",
  ]);
  const clusterRows = Object.entries(clusters).map(([name, { kind, endpoint, version, nodes, certificateDays }]) => [
    name,
    kind,
    endpoint,
    version ?? "-",
    nodes ? `${nodes.ready} of ${nodes.total}` : "-",
    certificateDays === undefined ? "-" : certificateDays < 0 ? "expired" : counted(certificateDays, "day"),
  ]);
  const addons = Object.entries(clusters).flatMap(([cluster, { addons = {} }]) =>
    Object.entries(addons).map(([name, status]) => [`${cluster}/${name}`, status] as const),
  );
  const backupRows = Object.entries(clusters).flatMap(([name, { backupAgeSeconds: age }]) =>
    age === undefined ? [] : [[name, age === null ? "none" : `${roughDuration(age)} ago`]],
  );
  const pods = Object.entries(clusters).flatMap(([name, { unreadyPods = [] }]) =>
    unreadyPods.map((pod) => `  ${name}: ${pod}`),
  );
  const sections = [
    table(["MACHINE", "HOST", "ADDRESS", "POWER", "SSH"], machineRows),
    table(["CLUSTER", "KIND", "ENDPOINT", "VERSION", "READY NODES", "CERTIFICATES"], clusterRows),
    table(["CLUSTER", "NEWEST BACKUP"], backupRows),
    table(
      ["ADD-ON", "STATE"],
      addons.map(([name, { state }]) => [name, state]),
    ),
    [...Object.entries(machines), ...Object.entries(clusters), ...addons].flatMap(([name, { problem }]) =>
      problem ? `${name}: ${problem}` : [],
    ),
    pods.length > 0 ? ["Pods that are not ready:", ...pods] : [],
    unfinished.length > 0 ? ["Unfinished, until keelson up runs again:", ...unfinished.map((each) => `  ${each}`)] : [],
  ];
  const shown = sections.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return shown.join("\n\n") || `The stack ${stack} has no machines and no clusters.`;
}
