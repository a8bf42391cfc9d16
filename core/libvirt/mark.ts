import { formatMark, type OwnerMark, parseMark } from "../owner-mark";
import { append, type Element, remove, select, type Tag, tag } from "../xml";

export const MARK_NAMESPACE = "urn:keelson:owner";
export const MARK_PREFIX = "keelson";

/** The owner mark as it lies in the `<metadata>` of a domain or network. */
export function markTag(mark: OwnerMark): Tag {
  return tag(`${MARK_PREFIX}:owner`, { [`xmlns:${MARK_PREFIX}`]: MARK_NAMESPACE }, formatMark(mark));
}

export function markOf(definition: Element): OwnerMark | undefined {
  return parseMark(select(definition, `metadata/${MARK_PREFIX}:owner`)[0]?.textContent ?? undefined);
}

export function setMark(definition: Element, mark: OwnerMark): void {
  const metadata = select(definition, "metadata")[0] ?? append(definition, tag("metadata"));
  remove(select(metadata, `${MARK_PREFIX}:owner`));
  append(metadata, markTag(mark));
}
