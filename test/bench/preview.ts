import type { Host, LabProject } from "../lab/support";
import { blankImage, blankStack } from "../lab/support/kvm";
import { installedProject, operate } from "./installed";
import { type Figure, medians, ratio, timed } from "./measure";
import { megabytesIn, readProcess, watchProcesses } from "./memory";
import { type Rack, withRack } from "./rack";

/** A deployed stack of machines that are off, so that they take no time from what is measured. */
async function deployed({ network, server }: Rack, count: number) {
  const project = await installedProject({ on: network.laptop, stack: `of${count}` });
  project.configure(blankStack(server, await blankImage(), { vm: { count, power: "off" } }));
  project.env.PULUMI_SKIP_CHECKPOINTS = "true";
  await operate(project, "up");
  project.env.PULUMI_SKIP_CHECKPOINTS = undefined;
  return project;
}

const unchanged =
  (project: LabProject, operation: string, ...flags: string[]) =>
  () =>
    timed(() => operate(project, operation, "--expect-no-changes", ...flags));

export const preview = () =>
  withRack(async (rack) => {
    const nothing = await installedProject({ on: rack.network.laptop, program: 'require("@pulumi/pulumi");' });
    await operate(nothing, "up");
    const { empty, five, fifty } = await medians(7, {
      empty: unchanged(nothing, "preview"),
      five: unchanged(await deployed(rack, 5), "preview"),
      fifty: unchanged(await deployed(rack, 50), "preview"),
    });
    return [
      ratio("5 machines against an empty program", five, empty, 1.3),
      ratio("50 machines against an empty program", fifty, empty, 2),
    ];
  });

export const scale = () =>
  withRack(async (rack) => {
    const measure = (project: LabProject) =>
      medians(3, {
        preview: unchanged(project, "preview"),
        refresh: unchanged(project, "refresh"),
        withProgram: unchanged(project, "refresh", "--run-program"),
      });
    const small = await measure(await deployed(rack, 50));
    const project = await deployed(rack, 500);
    const large = await measure(project);
    const both = () => operate(project, "preview").then(() => operate(project, "refresh"));
    return [
      ratio("preview of 500 machines against 50", large.preview, small.preview, 10),
      ratio("refresh of 500 machines against 50", large.refresh, small.refresh, 10),
      ratio("the same with --run-program", large.withProgram, small.withProgram, 10),
      ...(await peakMemory(rack.network.laptop, both())),
    ];
  });

/** The most that the kernel has seen resident in the program, and in any one process of the plugin. */
async function peakMemory(host: Host, work: Promise<unknown>): Promise<Figure[]> {
  const kinds = Object.entries({ program: "pulumi/cmd/run", plugin: "pulumi-resource-keelson" });
  const peaks = kinds.map(() => 0);
  await watchProcesses(host, work, (pids) => {
    for (const pid of pids) {
      const index = kinds.findIndex(([, name]) => readProcess(pid, "cmdline").includes(name));
      if (index >= 0) peaks[index] = Math.max(peaks[index]!, megabytesIn(pid, "status", "VmHWM"));
    }
  });
  return kinds.map(([kind], index) => ({
    work: `the ${kind}'s memory`,
    value: Math.round(peaks[index]!),
    unit: " MB",
    limit: 500,
  }));
}
