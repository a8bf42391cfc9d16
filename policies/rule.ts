import * as z from "zod";
import type { Field } from "./field";

export const LEVELS = ["mandatory", "advisory", "disabled"] as const;
export type Level = (typeof LEVELS)[number];

export const PRESETS = ["dev", "production"] as const;
export type Preset = (typeof PRESETS)[number];

export interface Resource {
  readonly urn: string;
  readonly type: string;
  readonly name: string;
  readonly inputs: Field;
  /** Whether its fields can tell that they are secret. */
  readonly secretsAreMarked: boolean;
  /** A component has none. */
  readonly provider?: { readonly urn: string; readonly name: string; readonly inputs: Field };
  /** Known only to rules that run `atEnd`: its id, and the URNs that each input came from. */
  readonly id?: string;
  readonly sources?: Readonly<Record<string, readonly string[]>>;
}

/** `problem` goes on from the field's name, as in "is not set", and `fix` is a sentence. */
export type Report = (field: Field, problem: string, fix: string) => void;

export interface Context<Settings> {
  readonly settings: Settings;
  /** The resources declared earlier that are not exempt; `atEnd`, the whole stack. */
  readonly others: readonly Resource[];
  readonly report: Report;
}

interface Definition<Shape extends z.ZodRawShape> {
  /** Permanent: users' settings and exemptions refer to it. */
  readonly name: string;
  readonly description: string;
  readonly levels: Readonly<Record<Preset, Level>>;
  /** Each with a description. The defaults are those of `dev`. */
  readonly settings?: Shape;
  readonly production?: z.input<z.ZodObject<NoInfer<Shape>>>;
  /** Runs once the whole stack is declared, which without a preview is after it was made. */
  readonly atEnd?: boolean;
  check(resource: Resource, context: Context<z.output<z.ZodObject<Shape>>>): void;
}

export interface Rule extends Omit<Definition<z.ZodRawShape>, "settings"> {
  readonly settings: z.ZodRawShape;
}

export function defineRule<Shape extends z.ZodRawShape = Record<never, never>>(definition: Definition<Shape>): Rule {
  return { settings: {}, ...definition } as Rule;
}

const exemption = z.strictObject({ resource: z.string().min(1), reason: z.string().regex(/\S/, "must not be blank") });
const exemptions = z.array(exemption).default([]);

/** All that a settings file can say about a rule, besides its level. */
export function settingsSchema(rule: Rule): z.ZodObject<{ exempt: typeof exemptions }, z.core.$strict> {
  return z.strictObject({ ...rule.settings, exempt: exemptions });
}

export const ofType = (resources: readonly Resource[], ...types: string[]): Resource[] =>
  resources.filter(({ type }) => types.includes(type));
