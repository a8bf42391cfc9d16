import { messageOf, UserError } from "../../core/errors";
import { changesHost } from "../../core/moving";
import { sameValue } from "../../core/objects";
import type { Context } from "./context";
import type { Change, Readiness, ResourceType } from "./resource";
import type { Properties } from "./wire";

type Values = Readonly<Record<string, unknown>>;

/** A resource type as the engine's untyped calls see it. */
export type AnyResourceType = ResourceType<Values, Values>;

/** A change failed after a side effect. The engine must keep `state`. */
export class PartialFailure extends UserError {
  constructor(
    cause: unknown,
    readonly state: Properties,
  ) {
    super(messageOf(cause), { cause });
  }
}

export interface Difference {
  readonly changed: readonly string[];
  readonly replaces: readonly string[];
}

/** `declared` holds the inputs of the last run, which the engine stores even when they called for no update. */
export function diff(
  type: AnyResourceType,
  stored: Properties,
  news: Properties,
  context: Context,
  declared?: Properties,
  formerHost?: string,
): Difference {
  const staysOnHost = !changesHost(stored.values, news.values, context.config);
  if (typeof stored.values.server === "string" && staysOnHost) context.memory.server ??= stored.values.server;
  const later = (type.laterInputs ?? []).map((key) => [key, declared?.values[key] ?? news.values[key]]);
  const olds = { ...stored, values: { ...(Object.fromEntries(later) as Values), ...stored.values } };
  const keys = new Set([...Object.keys(olds.values), ...Object.keys(news.values), ...news.unknown]);
  const differs = (key: string): boolean => news.unknown.has(key) || !sameValue(olds.values[key], news.values[key]);
  const changed = new Set([...keys].filter((key) => key !== "ready" && !(key in type.outputs) && differs(key)));
  const verdict = changed.size > 0 ? type.diff?.(changeOf(olds.values, news, changed, formerHost), context) : undefined;
  for (const key of verdict?.ignores ?? []) changed.delete(key);
  if (olds.values.ready === false) changed.add("ready");
  // A value that has become a secret must not stay in the state as plain text.
  const exposed = [...news.secret].filter((key) => key in stored.values && !olds.secret.has(key));
  for (const key of exposed) if (!type.secretInputs?.includes(key)) changed.add(key);
  return { changed: [...changed], replaces: (verdict?.replaces ?? []).filter((key) => changed.has(key)) };
}

/** To a resource's own rules, a host with a new name is the host that it was. */
function changeOf(
  olds: Values,
  { values: news, unknown }: Properties,
  changed: ReadonlySet<string>,
  formerHost: string | undefined,
): Change<Values, Values> {
  if (formerHost === undefined || olds.host !== formerHost) return { olds, news, unknown, changed };
  const others = new Set([...changed].filter((key) => key !== "host"));
  return { olds: { ...olds, host: news.host }, news, unknown, changed: others };
}

export function preview(
  type: AnyResourceType,
  news: Properties,
  olds: Properties | undefined,
  context: Context,
): Properties {
  const outputs = type.preview({ news: news.values, unknown: news.unknown }, olds?.values, context);
  const shown = Object.keys(type.outputs).filter((key) => type.outputs[key] !== "private");
  const unknown = [...news.unknown, ...shown.filter((key) => outputs[key] === undefined)];
  return { ...stateOf(type, news, outputs, true), unknown: new Set(unknown) };
}

/** The part of an update's preview that asks the hosts. */
export async function foresee(
  type: AnyResourceType,
  news: Properties,
  olds: Properties,
  context: Context,
): Promise<void> {
  if (context.config.maintenance || context.memory.recovery) return;
  await type.foresee?.({ news: news.values, unknown: news.unknown }, olds.values, context);
}

/** Creates the resource, or updates it when there is an old state. */
export async function apply(
  type: AnyResourceType,
  news: Properties,
  olds: Properties | undefined,
  context: Context,
): Promise<Properties> {
  if (context.memory.recovery && type.recover) {
    const found = await type.recover(news.values, context);
    return stateOf(type, news, found, found.ready);
  }
  let reached: Values | undefined;
  const attempt = { ...context, checkpoint: (outputs: Values): void => void (reached = outputs) };
  try {
    const outputs = olds
      ? await type.update(news.values, olds.values as Values & Readiness, attempt)
      : await type.create(news.values, attempt);
    return stateOf(type, news, outputs, true);
  } catch (error) {
    throw reached ? new PartialFailure(error, stateOf(type, news, reached, false)) : error;
  }
}

/** The refreshed state, or nothing if the resource is gone. */
export async function read(type: AnyResourceType, olds: Properties, context: Context): Promise<Properties | undefined> {
  if (context.config.lost) return olds;
  const seen = await type.read(olds.values, context);
  return seen === "absent" ? undefined : { ...olds, values: { ...olds.values, ...seen } };
}

export async function remove(type: AnyResourceType, olds: Properties, context: Context): Promise<void> {
  if (context.memory.recovery) {
    throw new UserError("A recovery deletes nothing. Put this back in the stack file until the recovery has ended.");
  }
  if (context.config.lost) context.info(`${context.config.name} is marked lost: forgotten, with no contact.`);
  else await type.delete(olds.values, context);
}

function stateOf(type: AnyResourceType, inputs: Properties, outputs: Values, ready: boolean): Properties {
  const keys = Object.keys(type.outputs);
  const isSecret = (key: string): boolean =>
    type.outputs[key] === "secret" || type.copies?.[key]?.some((input) => inputs.secret.has(input)) === true;
  return {
    values: { ...inputs.values, ...Object.fromEntries(keys.map((key) => [key, outputs[key]])), ready },
    secret: new Set([...inputs.secret, ...keys.filter(isSecret)]),
    unknown: new Set(),
  };
}
