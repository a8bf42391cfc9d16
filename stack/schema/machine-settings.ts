import * as z from "zod";
import { type ChangeCost, FIELD_ROWS, type FieldName, type MachineField } from "../../core/machine-fields";
import type { MACHINE_FIELDS, MachineSettings } from "../../core/machine-fields";
import { formatMiB } from "../../core/sizes";
import * as field from "./fields";
import { deviceSchemas } from "./machine-devices";

type KeyOf<Name extends FieldName> = (typeof MACHINE_FIELDS)[Name] extends { key: infer Key extends string }
  ? Key
  : Name;
type SettingSchemas = { [Name in FieldName as KeyOf<Name>]: z.ZodOptional<z.ZodType<MachineSettings[Name]>> };

const COSTS: Readonly<Record<ChangeCost, string>> = {
  nothing: "A change needs no restart.",
  restart: "A change needs a restart.",
  growth: "It can grow, with a restart on ESXi.",
  move: "A change moves them, with a restart.",
  rebuild: "A change needs a rebuild.",
  erasure: "Raising it erases and rebuilds the root disk.",
  refusal: "A change is refused.",
};

/** The fields that people, or YAML 1.1 tools, also write in another way. */
const SPELLINGS: Partial<Record<FieldName, z.ZodType>> = {
  firmware: z.enum(["bios", "uefi", "efi"]).transform((firmware) => (firmware === "efi" ? "uefi" : firmware)),
  power: z.union([z.enum(["on", "off"]), z.boolean().transform((on) => (on ? "on" : "off"))]),
};

function schemaOf({ type }: MachineField): z.ZodType {
  if (typeof type === "string") return { ...field, ...deviceSchemas }[type];
  return "min" in type ? field.integer(type.min, type.max) : z.enum(type);
}

function describe({ type, about, default: usual, change }: MachineField): string {
  const written = type === "size" ? formatMiB(Number(usual)) : type === "duration" ? `${usual}s` : usual;
  return [about, usual !== undefined && `Default: \`${written}\`.`, COSTS[change]].filter(Boolean).join(" ");
}

/** The keys of a machine that `MACHINE_FIELDS` describes. */
export const settingSchemas = Object.fromEntries(
  FIELD_ROWS.map(([name, row]) => [
    row.key ?? name,
    (SPELLINGS[name] ?? schemaOf(row)).optional().describe(describe(row)),
  ]),
) as SettingSchemas;
