import { messageOf, UserError } from "../../core/errors";
import type { K0sClusterInputs } from "../../core/resources/k0s";
import { Batch, poll, SharedQuery } from "../concurrency";
import { memoize } from "../../core/lazy";
import { HeldUp } from "../kubernetes/commentary";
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

const PEERS_TIMEOUT_SECONDS = 120;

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
  private chosen: Promise<Member> | undefined;
  private readonly versions = new SharedQuery<string>();
  private readonly batches = memoize(() => new Batch<string, string>());

  constructor(
    readonly context: Context,
    inputs: ControlPlaneInputs,
  ) {
    this.controllers = inputs.controllers.map((facts) => new Member(context, inputs, facts));
    this.timeoutSeconds = inputs.readyTimeoutSeconds ?? 60;
  }

  /** A controller that is ready now. */
  readyController(): Promise<Member> {
    const running = this.controllers.filter(({ facts }) => facts.running);
    this.chosen ??= Promise.any(running.map((member) => member.assertReady())).catch(({ errors }: AggregateError) => {
      this.chosen = undefined;
      const reasons = running.map(({ name }, index) => `${name}: ${messageOf(errors[index])}`);
      throw new UserError(`no controller is ready (${reasons.join("; ") || "all are powered off"})`);
    });
    return this.chosen;
  }

  /** Does some work on a ready controller, once. After a failure the next call picks anew. */
  async tryOnController<Result>(work: (controller: Member) => Promise<Result>): Promise<Result> {
    try {
      return await work(await this.readyController());
    } catch (error) {
      if (!(error instanceof HeldUp)) this.chosen = undefined;
      throw error;
    }
  }

  /** Repeats the work until it succeeds: an election or a restart makes any one call fail. */
  async retryOnController<Result>(what: string, work: (controller: Member) => Promise<Result>): Promise<Result> {
    const options = { what, timeoutSeconds: this.timeoutSeconds, signal: this.context.signal, intervalMs: 2000 };
    const [result] = await poll(options, async () => [await this.tryOnController(work)] as const);
    return result;
  }

  /** Runs a k0s command that takes many names, once for all who ask at about the same time. */
  inBatch(controller: Member, args: readonly string[], name: string): Promise<string> {
    return this.batches(`${controller.name} ${args.join(" ")}`).take(name, (names) =>
      controller.k0s([...args, ...names]),
    );
  }

  /** The version of k0s on a ready controller. */
  async version(): Promise<string> {
    const ask = (controller: Member): Promise<string> => this.versions.take(() => controller.k0s(["version"]));
    return (await this.retryOnController("a ready controller", ask)).trim();
  }

  /**
   * Starts the controllers that hold our data and are stopped, and restarts those whose certificates have run out.
   * One alone may not reach a quorum.
   */
  async startStoppedControllers(sightings: readonly Sighting[]): Promise<void> {
    await Promise.all(
      sightings.map(async ({ member, seen }) => {
        if (!seen || !member.owns(seen) || !seen.hasData || !seen.role || (seen.active && !hasExpired(seen))) return;
        await this.context.step(`start k0s on ${member.name}`, async () => {
          if (seen.active) await member.stop();
          await member.start();
        });
      }),
    );
  }

  /** Waits until etcd would keep its quorum without this controller. */
  async awaitPeers(name: string, quorum: number): Promise<void> {
    const peers = this.controllers.filter((peer) => peer.name !== name);
    // One or two controllers cannot restart without a pause.
    const needed = Math.min(quorum, peers.length);
    const timeoutSeconds = Math.min(this.timeoutSeconds, PEERS_TIMEOUT_SECONDS);
    const wait = { what: `${needed} other controllers to be ready`, timeoutSeconds, signal: this.context.signal };
    const unready = async (peer: Member): Promise<string[]> =>
      peer.facts.running && (await peer.serves()) ? [] : [peer.name];
    await this.context.step(`check the controllers beside ${name}`, () =>
      poll(wait, async () => {
        const down = (await Promise.all(peers.map(unready))).flat();
        if (peers.length - down.length >= needed) return true;
        throw new UserError(`${down.join(", ")} not ready, so a restart would cost etcd its quorum`);
      }),
    );
  }

  etcdMembers(): Promise<EtcdMember[]> {
    return this.retryOnController("the list of etcd members", listEtcdMembers);
  }
}

/** Whether a controller's certificates have run out, and a restart would renew them. */
export function hasExpired({ certificates }: Survey): boolean {
  return Boolean(certificates?.renewOn && certificates.expiresAt < Date.now());
}

export async function listEtcdMembers(controller: Member): Promise<EtcdMember[]> {
  const { members } = JSON.parse(await controller.k0s(["etcd", "member-list"])) as { members: Record<string, string> };
  return Object.entries(members).map(([name, url]) => ({ name, address: hostOf(url) }));
}

export function hostOf(url: string): string {
  return new URL(url).hostname.replace(/^\[|\]$/g, "");
}
