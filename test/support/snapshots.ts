import type { HostConnection } from "../../core/connection";
import type { Membership } from "../../core/snapshots/members";
import { snapshotsIn } from "../../core/snapshots/survey";
import type { Context } from "../../provider/plugin/context";
import { type CreateOptions, createSnapshot, deleteSnapshot, listSnapshots } from "../../provider/snapshots/commands";
import { planRevert, revert } from "../../provider/snapshots/revert";
import type { Driven } from "./driven";

/** Runs some work on one host of a driven stack, which may have several. */
export function runOn<Result>(
  stack: Driven & { configOf?(host: string): HostConnection },
  host: string,
  work: (context: Context) => Promise<Result>,
) {
  return stack.run((context) => work(stack.configOf ? context.on(stack.configOf(host)) : context));
}

/** `keelson snapshot` for one machine of a driven stack. Each call is one life of the command. */
export function snapshotsOf(stack: Driven, machine = "web", member?: Membership) {
  const subject = () => ({
    kind: stack.state.get(machine)!.type === "Domain" ? ("kvm" as const) : ("esxi" as const),
    stored: structuredClone(stack.of(machine)),
    member,
  });
  const remember = async (outputs: object) => {
    if (stack.killed) throw new Error("the command was killed");
    const { properties } = stack.state.get(machine)!;
    Object.assign(properties, { values: JSON.parse(JSON.stringify({ ...properties.values, ...outputs })) });
  };
  const onHost = <Result>(work: (context: Context) => Promise<Result>) => runOn(stack, stack.of(machine).host, work);
  const survey = () => onHost((context) => listSnapshots(context, subject()));
  const plan = (name?: string) => onHost((context) => planRevert(context, subject(), name));
  return {
    survey,
    plan,
    create: (name: string, options?: CreateOptions) =>
      onHost((context) => createSnapshot(context, subject(), { name, ...options })),
    delete: (name: string) => onHost((context) => deleteSnapshot(context, subject(), name)),
    /** Each as its name and those of its disks. */
    list: async () =>
      snapshotsIn(await survey()).map(({ name, disks }) => `${name}: ${disks.map((disk) => disk.name).join(" ")}`),
    async revert(name?: string) {
      const agreed = await plan(name);
      await onHost((context) => revert(context, subject(), agreed, remember));
      return agreed;
    },
  };
}
