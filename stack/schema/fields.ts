import * as z from "zod";
import { parseAddress, parseCidr, parseMac, parseSubnet } from "../../core/addresses";
import { InvalidValue } from "../../core/errors";
import { flag, matching, parsed, text } from "../../core/fields";
import { parseHostname } from "../../core/names";
import { parseHostKey } from "../../core/ssh-keys";

export * from "../../core/fields";

const trimmed = z.string().trim();
export const address = parsed(trimmed, parseAddress);
export const cidr = parsed(trimmed, parseCidr);
export const subnet = parsed(trimmed, parseSubnet);
export const mac = parsed(trimmed, parseMac);
export const hostname = parsed(z.string(), parseHostname);

/** The name of an entry that never becomes a hostname. */
export const name = matching(
  /^[A-Za-z0-9][\w.-]{0,62}$/,
  "cannot be a name",
  "Use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit.",
);

export const httpUrl = parsed(trimmed, (url) => {
  if (URL.canParse(url) && /^https?:\/\//i.test(url)) return url;
  throw new InvalidValue("not an http or https URL", "Write the whole URL, starting with https://.");
});

/** How to log in to a host or an existing machine, beyond what `~/.ssh/config` and the agent say. */
export const sshFields = {
  password: text.optional().describe("The login password, as `{ secret: name }`. It is tried once in a run."),
  privateKey: text.optional().describe("The login key itself, as `{ secret: name }`."),
  privateKeyFile: text.optional().describe("The path of the login key. By default: the agent and `~/.ssh`."),
  hostKey: parsed(z.string(), parseHostKey)
    .optional()
    .describe("The server's public key or its `SHA256:` fingerprint. By default `known_hosts` must have it."),
};

/** What a hypervisor of any kind can say about itself. */
export const hostFields = {
  lost: flag
    .default(false)
    .describe("The host is gone for good: its machines are evicted and forgotten, with no contact."),
  maintenance: flag
    .optional()
    .describe("Its machines are drained and shut down, and then it is not contacted. Without the key, they come back."),
  renamedFrom: name.optional().describe("The name that it had before, so that its machines stay."),
  serverId: text
    .optional()
    .describe("The id that the server must have, after a reinstall. By default the one in the state."),
};

/** An entry whose `kind` chooses its schema. */
export function oneOfKinds<Schemas extends Record<string, z.ZodObject>>(
  schemas: Schemas,
): z.ZodType<z.output<Schemas[keyof Schemas]>> {
  const union: z.ZodType = z.discriminatedUnion("kind", Object.values(schemas) as [z.ZodObject, ...z.ZodObject[]]);
  return union as z.ZodType<z.output<Schemas[keyof Schemas]>>;
}
