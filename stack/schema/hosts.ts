import * as z from "zod";
import { esxiHostSchema } from "./esxi";
import { kvmHostSchema } from "./kvm";

export const hostSchema = z.discriminatedUnion("kind", [kvmHostSchema, esxiHostSchema]);

export type HostSpec = z.output<typeof hostSchema>;
