/** Values between Pulumi and Terraform, by the rules of Pulumi's bridge: camel case, plural lists, flat single blocks. */
import { ExtData } from "@msgpack/msgpack";

export interface Block {
  readonly attributes: { name: string; type: string; required: boolean; optional: boolean; computed: boolean }[];
  readonly blocks: { name: string; block: Block; nesting: number; maxItems: number }[];
}

const PULUMI_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const TERRAFORM_UNKNOWN = new ExtData(0, Uint8Array.of(0));
const SINGLE = 1;
const SET = 3;

/** Lists of at most one element whose schema cannot say so, and that Pulumi's SDK shows as that element. */
const FLATTENED = ["certificate_authority", "vpc_config", "alternate_identifier", "unique_attribute"];

/** The provider's own, though its schema would let them be set. */
const OWN = ["id", "tags_all"];

const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const plural = (name: string) => (name.endsWith("s") ? name : name.replace(/([^aeiou])y$/, "$1ie") + "s");
const isList = (type: any) => Array.isArray(type) && ["list", "set"].includes(type[0]);
const isFlat = (name: string, maxItems = 0) => maxItems === 1 || FLATTENED.includes(name);

function perBlock<T>(work: (block: Block) => T) {
  const known = new WeakMap<Block, T>();
  return (block: Block) => known.get(block) ?? known.set(block, work(block)).get(block)!;
}

const fields = perBlock((block) => {
  return [
    ...block.attributes.map(({ name, type }) => ({ name, list: isList(JSON.parse(type)), flat: isFlat(name) })),
    ...block.blocks.map((nested) => ({
      name: nested.name,
      list: nested.nesting !== SINGLE,
      flat: isFlat(nested.name, nested.maxItems),
    })),
  ].map((field) => ({ ...field, key: field.list && !field.flat ? plural(camel(field.name)) : camel(field.name) }));
});

export const pulumiKey = (block: Block, name: string) => fields(block).find((field) => field.name === name)!.key;

/** Pulumi inputs as a Terraform configuration. An input that the provider does not have is an error. */
export function toTerraform(block: Block, inputs: any): any {
  if (inputs === PULUMI_UNKNOWN) return TERRAFORM_UNKNOWN;
  const known = fields(block);
  const strays = Object.keys(inputs).filter((key) => !known.some((field) => field.key === key));
  if (strays.length) throw new Error(`The provider has no ${strays.join(", ")}.`);
  const entries = known.map(({ name, key, list, flat }) => {
    const value = inputs[key] ?? null;
    const nested = block.blocks.find((other) => other.name === name);
    if (!nested || value === PULUMI_UNKNOWN) return [name, replaceLeaves(value, PULUMI_UNKNOWN, TERRAFORM_UNKNOWN)];
    if (!list) return [name, value && toTerraform(nested.block, value)];
    const elements = value === null ? [] : flat ? [value] : value;
    return [name, elements.map((element: unknown) => toTerraform(nested.block, element))];
  });
  return Object.fromEntries(entries);
}

function replaceLeaves(value: any, from: unknown, to: unknown): any {
  if (value === from) return to;
  if (Array.isArray(value)) return value.map((element) => replaceLeaves(element, from, to));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, replaceLeaves(inner, from, to)]));
}

/** Terraform state as Pulumi outputs. */
export function toPulumi(block: Block, state: any) {
  return convert(typeOf(block), state);
}

/** The inputs that an import infers: what can be set, and is not empty. */
export function inputsIn(block: Block, state: any): any {
  const outputs = toPulumi(block, state);
  const settable = block.attributes.filter(
    ({ name, required, optional }) => (required || optional) && !OWN.includes(name),
  );
  const attributes = settable.map(({ name }) => [name, outputs[pulumiKey(block, name)]]);
  const blocks = block.blocks.map(({ name, block: inner, nesting, maxItems }) => {
    const elements = [state[name] ?? []].flat().map((element) => inputsIn(inner, element));
    return [name, nesting === SINGLE || isFlat(name, maxItems) ? elements[0] : elements];
  });
  const given = [...attributes, ...blocks].filter(([, value]) => value === false || !same(value, null));
  return Object.fromEntries(given.map(([name, value]) => [pulumiKey(block, name), value]));
}

const typeOf: (block: Block) => any = perBlock((block) => {
  const attributes = block.attributes.map(({ name, type }) => [name, JSON.parse(type)]);
  const blocks = block.blocks.map(({ name, block, nesting, maxItems }) => [
    name,
    nesting === SINGLE ? typeOf(block) : ["list", typeOf(block), maxItems],
  ]);
  return ["object", Object.fromEntries([...attributes, ...blocks])];
});

function convert(type: any, value: any): any {
  if (value instanceof ExtData) return PULUMI_UNKNOWN;
  if (value === null || typeof type === "string") return value;
  if (isList(type)) return value.map((element: unknown) => convert(type[1], element));
  const entries = Object.entries(value).map(([name, inner]) => {
    if (type[0] === "map") return [name, convert(type[1], inner)];
    const innerType = type[1][name];
    const converted = convert(innerType, inner);
    if (!isList(innerType)) return [camel(name), converted];
    if (!isFlat(name, innerType[2])) return [plural(camel(name)), converted];
    return [camel(name), Array.isArray(converted) ? (converted[0] ?? null) : converted];
  });
  return Object.fromEntries(entries);
}

/** What Terraform's core proposes to a provider: the configuration, with computed values that it omits kept. */
export function proposedState(block: Block, prior: any, config: any): any {
  if (!prior || !config || config instanceof ExtData) return config;
  const attributes = block.attributes.map(({ name, computed }) => [
    name,
    config[name] ?? (computed ? prior[name] : null),
  ]);
  const blocks = block.blocks.map(({ name, block: inner, nesting }) => {
    if (!Array.isArray(config[name])) return [name, proposedState(inner, prior[name], config[name])];
    const counterpart = (element: unknown, index: number) =>
      nesting === SET
        ? prior[name]?.find((old: unknown) => same(proposedState(inner, old, element), old))
        : prior[name]?.[index];
    return [
      name,
      config[name].map((element: unknown, i: number) => proposedState(inner, counterpart(element, i), element)),
    ];
  });
  return Object.fromEntries([...attributes, ...blocks]);
}

/** Equality that ignores order, and the difference between empty and absent, as the providers' own SDK does. */
export const same = (a: unknown, b: unknown) => canonical(a) === canonical(b);

function canonical(value: any): string {
  if (value instanceof ExtData) return "?";
  if (value === null || typeof value !== "object") return value ? JSON.stringify(value) : "";
  const parts = Object.entries(value).map(([key, inner]) =>
    Array.isArray(value) ? `(${canonical(inner)})` : canonical(inner) && `${key}=(${canonical(inner)})`,
  );
  return parts.filter(Boolean).sort().join();
}
