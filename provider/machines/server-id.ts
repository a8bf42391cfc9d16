import type { Candidate } from "../../core/erasing";
import { UserError } from "../../core/errors";
import { changesHost } from "../../core/moving";
import type { Context } from "../plugin/context";
import type { Attempt, ResourceType } from "../plugin/resource";

export interface OnServer {
  /** The id of the server that holds the resource. State from before it was kept learns it at the next contact. */
  readonly server?: string;
}

/** Ties a resource to its server, so that a name or address that now leads elsewhere changes and forgets nothing. */
export function onServer<Inputs, Outputs>(
  type: ResourceType<Inputs, Outputs>,
  identify: (context: Context) => Promise<string>,
): ResourceType<Inputs, Outputs & OnServer> {
  async function verify(context: Context, stored = context.memory.server): Promise<string> {
    return context.step("connect and identify the server", async () => {
      const [actual, expected] = [await identify(context), context.config.serverId ?? stored];
      if (!expected || actual === expected) return actual;
      throw new UserError(
        `this is the server ${actual}, and the stack is on ${expected}. Nothing was changed there. ` +
          `Correct the host's address. If this is the right server, as after a reinstall, set serverId: ${actual} ` +
          "on the host. If it is gone for good, set lost: true. Then run up with no --refresh, which would not see the edit.",
      );
    });
  }

  async function change(
    attempt: Attempt<Outputs & OnServer>,
    stored: string | undefined,
    work: (attempt: Attempt<Outputs>) => Promise<Outputs>,
  ): Promise<Outputs & OnServer> {
    const server = await verify(attempt, stored);
    return {
      ...(await work({ ...attempt, checkpoint: (outputs) => attempt.checkpoint({ ...outputs, server }) })),
      server,
    };
  }

  const { recover } = type;
  const plain = type as unknown as ResourceType<Inputs, Outputs & OnServer>;
  return {
    ...plain,
    outputs: { ...plain.outputs, server: "private" },
    preview: (proposal, olds, context) => ({ ...plain.preview(proposal, olds, context), server: olds?.server }),
    create: (inputs, attempt) => change(attempt, undefined, (inner) => type.create(inputs, inner)),
    update(inputs, olds, attempt) {
      const stored = changesHost(olds, inputs as object, attempt.config) ? undefined : olds.server;
      return change(attempt, stored, (inner) => type.update(inputs, olds, inner));
    },
    recover:
      recover &&
      (async (inputs, context) => {
        const server = await verify(context);
        return { ...(await recover(inputs, context)), server };
      }),
    async read(olds, context) {
      const server = await verify(context, olds.server);
      const seen = await plain.read(olds, context);
      // Older state learns an id only from a server that has the resource in order.
      return seen === "absent" || (seen.ready === false && !olds.server) ? seen : { server, ...seen };
    },
    delete: (olds, context) => verify(context, olds.server).then(() => type.delete(olds, context)),
    async erasures(olds, context, news): Promise<Candidate[]> {
      if (!type.erasures) return [];
      await verify(context, olds.server);
      return type.erasures(olds, context, news);
    },
  };
}
