export interface AdoptOptions {
  /** Its name in AWS, which may be longer than `name` allows. Once it is adopted, a change is refused. @default the cluster's `name` */
  readonly name?: string;
  /** Each group's name in AWS, by its name in `nodeGroups`. Another name adopts another group. @default the same name */
  readonly nodeGroups?: Readonly<Record<string, string>>;
  /** What becomes of all that was adopted when it leaves the stack. Run `up` after a change. @default keep */
  readonly onDestroy?: "keep" | "delete";
}

/** The settings that concern a cluster that already runs. */
export interface LiveSettings {
  /** Takes over a cluster that something else made: `true`, its name in AWS, or options. Keep it for good. @default false */
  readonly adopt?: boolean | string | AdoptOptions;
  /** The version to run in spite of what the upgrade checks find. It changes no resource. @default none */
  readonly forceUpgrade?: string;
}

/** Nothing for a cluster that Keelson makes itself. */
export function adoptOptions({ adopt }: LiveSettings, awsName: string): Required<AdoptOptions> | undefined {
  if (!adopt) return undefined;
  const given: AdoptOptions = adopt === true ? {} : typeof adopt === "string" ? { name: adopt } : adopt;
  return { name: given.name ?? awsName, nodeGroups: given.nodeGroups ?? {}, onDestroy: given.onDestroy ?? "keep" };
}
