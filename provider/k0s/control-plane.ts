import { messageOf, UserError } from "../../core/errors";
import type { K0sClusterInputs } from "../../core/resources/k0s";
import { poll } from "../concurrency";
import type { Context } from "../plugin/context";
import { ConnectionError } from "../ssh/shell";
import { type ClusterName, Member } from "./member";
import type { Survey } from "./survey";

export type ControlPlaneInputs = ClusterName &
  Pick<K0sClusterInputs, "controllers"> &
  Partial<Pick<K0sClusterInputs, "readyTimeoutSeconds">>;

/** A member, with what a survey showed or else why there was none. */
export interface Sighting {
  readonly member: Member;
  readonly seen?: Survey;
  readonly silence?: string;
}

export interface EtcdMember {
  /** Empty for a member that was added and never started. */
  readonly name: string;
  readonly address: string;
}

export function surveyAll(members: readonly Member[]): Promise<Sighting[]> {
  return Promise.all(
    members.map(async (member) => {
      const seen = await member.trySurvey();
      return seen instanceof ConnectionError ? { member, silence: seen.message } : { member, seen };
    }),
  );
}

/** A cluster's controllers. Commands go through whichever of them is ready, never through "the first". */
export class ControlPlane {
  readonly controllers: readonly Member[];
  readonly timeoutSeconds: number;
  private chosen: Member | undefined;

  constructor(
    readonly context: Context,
    inputs: ControlPlaneInputs,
  ) {
    this.controllers = inputs.controllers.map((facts) => new Member(context, inputs, facts));
    this.timeoutSeconds = inputs.readyTimeoutSeconds ?? 60;
  }

  /** A controller that is ready now. */
  async pick(): Promise<Member> {
    const running = this.controllers.filter(({ facts }) => facts.running);
    this.chosen ??= await Promise.any(running.map((member) => member.assertReady())).catch(
      ({ errors }: AggregateError) => {
        const reasons = running.map(({ name }, index) => `${name}: ${messageOf(errors[index])}`);
        throw new UserError(`no controller is ready (${reasons.join("; ") || "all are powered off"})`);
      },
    );
    return this.chosen;
  }

  /** Does some work on a ready controller, once. After a failure the next call picks anew. */
  async attempt<Result>(work: (controller: Member) => Promise<Result>): Promise<Result> {
    try {
      return await work(await this.pick());
    } catch (error) {
      this.chosen = undefined;
      throw error;
    }
  }

  /** Repeats the work until it succeeds: an election or a restart makes any one call fail. */
  async persist<Result>(what: string, work: (controller: Member) => Promise<Result>): Promise<Result> {
    const options = { what, timeoutSeconds: this.timeoutSeconds, signal: this.context.signal, intervalMs: 2000 };
    const [result] = await poll(options, async () => [await this.attempt(work)] as const);
    return result;
  }

  /** Starts the controllers that hold our data and are stopped. One alone may not reach a quorum. */
  async wake(sightings: readonly Sighting[]): Promise<void> {
    const stopped = sightings.filter(
      ({ member, seen }) => seen && member.owns(seen) && seen.hasData && seen.role && !seen.active,
    );
    await Promise.all(
      stopped.map(({ member }) => this.context.step(`start k0s on ${member.name}`, () => member.start())),
    );
  }

  etcdMembers(): Promise<EtcdMember[]> {
    return this.persist("the list of etcd members", listEtcdMembers);
  }
}

export async function listEtcdMembers(controller: Member): Promise<EtcdMember[]> {
  const { members } = JSON.parse(await controller.k0s(["etcd", "member-list"])) as { members: Record<string, string> };
  return Object.entries(members).map(([name, url]) => ({ name, address: hostOf(url) }));
}

export function hostOf(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, "");
}
