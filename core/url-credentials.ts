import { leavesOf } from "./objects";

/** A password or token before the host, or a signature or token in the query. `ssh://git@host` has neither. */
const CREDENTIAL =
  /:\/\/[^\s/?#@]*:[^\s/?#@]+@|https?:\/\/([^\s/?#@]+@|[^\s?]*\?(\S*&)?[\w-]*(token|sig|signature|key|password|secret|credential|auth)=)/i;

/** Whether any text in a value has a URL that carries its own credential. */
export function holdsUrlCredential(value: unknown): boolean {
  return leavesOf(value).some((leaf) => typeof leaf === "string" && leaf.includes("://") && CREDENTIAL.test(leaf));
}
