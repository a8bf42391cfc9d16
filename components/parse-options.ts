import * as z from "zod";
import { duration, size } from "../core/fields";
import { placeholderFor } from "../core/kubernetes/placeholders";
import { chooseFrom, type KeyPath, type Report } from "../core/mistakes";
import { isRecord, mapValues, own } from "../core/objects";
import { parseEntry } from "../core/parse";
import { enforce } from "./enforce";
import { isPlain, resolved } from "./resource";

/** A program may give these as bare numbers. */
const UNITS = new Map<z.core.$ZodType, string>([
  [size, "MiB"],
  [duration, "s"],
]);

const FILE_KEYS = ["valuesFiles", "files"];

/**
 * Parses a program's options by the stack file's schema. An Output within one of the `open` keys becomes a placeholder,
 * and is parsed in `late` once it is known. Returns nothing after a mistake.
 */
export function parseOptions<Spec>(
  schema: z.ZodObject & z.ZodType<Spec>,
  options: object,
  open: readonly string[],
  at: KeyPath,
  report: Report,
): { spec: Spec; late: Record<string, unknown> } | undefined {
  const late: Record<string, unknown> = {};
  const parse = (field: z.core.$ZodType, value: unknown, path: KeyPath): unknown => {
    const inner = unwrapped(field);
    if (inner instanceof z.ZodUnknown) return value;
    if (isPlain(value) && path !== at) return parseValue(field, value, path, report);
    if (inner instanceof z.ZodArray && Array.isArray(value)) {
      return value.map((item, index) => parse(inner.element, item, [...path, index]));
    }
    if (inner instanceof z.ZodRecord && isRecord(value)) {
      for (const key of Object.keys(value)) parseValue(inner.keyType, key, [...path, key], report);
      return mapValues(value, (item, key) => parse(inner.valueType, item, [...path, key]));
    }
    const map = isRecord(value) && mapSchemaOf(inner);
    if (map) return parseKeys(map, value, path);
    if (!open.includes(String(path[at.length])) || ["array", "record", "object"].includes(inner._zod.def.type)) {
      const fix = "Give a plain value. Within a list or a map, each text or number can be an Output.";
      return report.mistake(path, undefined, "cannot be an Output, since it decides what is installed", fix);
    }
    const name = `options.${Object.keys(late).length}`;
    late[name] = resolved<unknown>(value).apply((known) =>
      enforce((later) => {
        later.conceal(path);
        return parseValue(field, known, path, later);
      }),
    );
    return placeholderFor(name);
  };
  const parseKeys = ({ shape, def }: z.ZodObject, value: Record<string, unknown>, path: KeyPath): object => {
    const entries = Object.keys({ ...shape, ...value }).map((key) => {
      const field = own<z.core.$ZodType>(shape, key) ?? def.catchall;
      if (field && !(field instanceof z.ZodNever)) return [key, parse(field, value[key], [...path, key])];
      return [key, report.mistake([...path, key], undefined, "unknown key", chooseFrom(key, Object.keys(shape)))];
    });
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  };

  const earlier = report.mistakes.length;
  for (const key of FILE_KEYS.filter(
    (key) => key in schema.shape && [Reflect.get(options, key) ?? []].flat().length > 0,
  )) {
    report.mistake([...at, key], undefined, "is only for a stack file", "Read the file, and give what it holds.");
  }
  const spec = parse(schema, options, at) as Spec;
  return report.mistakes.length === earlier ? { spec, late } : undefined;
}

function parseValue(field: z.core.$ZodType, value: unknown, at: KeyPath, report: Report): unknown {
  const unit = typeof value === "number" && UNITS.get(unwrapped(field));
  return parseEntry(field as z.ZodType, unit ? `${value}${unit}` : value, at, report);
}

/** The field itself if it is a map with fixed keys, or its long form if it also has a short one. */
function mapSchemaOf(field: z.core.$ZodType): z.ZodObject | undefined {
  const forms = field instanceof z.ZodUnion ? field.options : [field];
  const [only, ...others] = forms.filter((form) => form instanceof z.ZodObject || form instanceof z.ZodRecord);
  return only instanceof z.ZodObject && others.length === 0 ? only : undefined;
}

function unwrapped(field: z.core.$ZodType): z.core.$ZodType {
  const wraps = field instanceof z.ZodOptional || field instanceof z.ZodDefault || field instanceof z.ZodPrefault;
  return wraps ? unwrapped(field.def.innerType) : field;
}
