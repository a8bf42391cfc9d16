/** Reads a Terraform or OpenTofu state. It holds secrets, so no error quotes it, and only names and ids are kept. */
import { InvalidValue } from "../errors";
import type { HypervisorKind } from "../names";
import { isRecord, own, parseJson } from "../objects";
import { need, type Wiring } from "./found";

export interface TerraformResource {
  /** As `terraform state rm` takes it. */
  readonly address: string;
  readonly kind: HypervisorKind;
  /** Set for a VM. On KVM, `id` is its UUID. */
  readonly vm?: { readonly name: string; readonly id: string };
  /** Set for a network. */
  readonly wiring?: Wiring;
  /** What it is, and what it cannot do without, as `need` names them. */
  readonly provides: readonly string[];
  readonly needs: readonly string[];
}

type Values = Readonly<Record<string, unknown>>;
type Instance = readonly [address: string, type: string, attributes: Values];
/** Gives a text attribute, such as `backing_store.path`, or nothing. */
type Reader = (name: string) => string;
type Traits = Partial<Omit<TerraformResource, "address" | "kind">>;

const NEWEST_VERSION = 4;
const PULL = "Give the output of `terraform state pull`.";

const some = (kind: Parameters<typeof need>[0], ...names: string[]): string[] =>
  names.flatMap((name) => (name ? need(kind, name) : []));
/** Before 0.9, the id of a cloud-init or Ignition volume is its path, a semicolon and a random part. */
const fileOf = (id: string): string => id.replace(/;[0-9a-f-]{36}$/, "");

const volume = (read: Reader): Traits => ({
  provides: [...some("file", fileOf(read("id")), read("path")), need("volume", `${read("pool")}/${read("name")}`)],
  needs: [
    ...some("pool", read("pool")),
    ...some("file", read("base_volume_id"), read("backing_store.path")),
    ...(read("base_volume_name") && [
      need("volume", `${read("base_volume_pool") || read("pool")}/${read("base_volume_name")}`),
    ]),
  ],
});

const TYPES: Readonly<Record<string, (read: Reader) => Traits>> = {
  // From 0.9 on, `id` is the number that a domain has while it runs.
  libvirt_domain: (read) => ({
    vm: { name: read("name"), id: (read("uuid") || read("id")).toLowerCase() },
    needs: some("file", fileOf(read("cloudinit")), fileOf(read("coreos_ignition"))),
  }),
  libvirt_volume: volume,
  libvirt_cloudinit: volume,
  libvirt_cloudinit_disk: volume,
  libvirt_ignition: volume,
  libvirt_combustion: volume,
  libvirt_pool: (read) => ({ provides: some("pool", read("name")) }),
  libvirt_network: (read) => ({ provides: some("network", read("name")), wiring: { libvirtNetwork: read("name") } }),
  esxi_guest: (read) => ({
    vm: { name: read("guest_name"), id: read("id") },
    needs: some("resource pool", read("resource_pool_name").replace(/^\//, "")),
  }),
  esxi_virtual_disk: (read) => ({ provides: some("file", read("id")) }),
  esxi_portgroup: (read) => ({
    provides: some("network", read("name")),
    needs: some("vswitch", read("vswitch")),
    wiring: { portGroup: read("name") },
  }),
  esxi_vswitch: (read) => ({ provides: some("vswitch", read("name")) }),
  esxi_resource_pool(read) {
    const name = read("resource_pool_name").replace(/^\//, "");
    return { provides: some("resource pool", name), needs: some("resource pool", name.replace(/\/?[^/]*$/, "")) };
  },
};

/** The resources of dmacvicar/libvirt and josenk/esxi, from a state of any version or from `terraform show -json`. */
export function readTerraformState(text: string): TerraformResource[] {
  return instancesIn(parseJson(text)).flatMap(([address, type, attributes]) => {
    const traits = own(
      TYPES,
      type,
    )?.((name) => {
      const value = name.split(".").reduce<unknown>((inner, key) => recordOf(inner)[key], attributes);
      return textOf(value);
    });
    return traits
      ? { address, kind: type.startsWith("esxi_") ? "esxi" : "kvm", provides: [], needs: [], ...traits }
      : [];
  });
}

function instancesIn(state: unknown): Instance[] {
  if (!isRecord(state)) throw new InvalidValue("not a whole Terraform state, which is JSON", PULL);
  if ("encrypted_data" in state) throw new InvalidValue("an encrypted state", "Give the output of `tofu show -json`.");
  if ("planned_values" in state) throw new InvalidValue("a plan, not a state", PULL);
  if ("backend" in state) throw new InvalidValue("only says where the state is kept", PULL);
  if ("format_version" in state) return shownInstances(recordOf(recordOf(state.values).root_module));
  if (typeof state.version !== "number") throw new InvalidValue("not a Terraform state", PULL);
  if (state.version > NEWEST_VERSION) {
    throw new InvalidValue(`a state of version ${state.version}`, "Give the output of `terraform show -json`.");
  }
  return state.version === NEWEST_VERSION
    ? recordsIn(state.resources).flatMap(storedInstances)
    : recordsIn(state.modules).flatMap(oldInstances);
}

function storedInstances({ mode, module, type, name, instances }: Values): Instance[] {
  if (mode !== "managed") return [];
  const resource = [module, type, name].map(textOf).filter(Boolean).join(".");
  return recordsIn(instances)
    .filter(({ deposed }) => !deposed)
    .map(({ index_key: key, attributes, attributes_flat: flat }) => {
      const index = typeof key === "string" ? `[${hclText(key)}]` : typeof key === "number" ? `[${key}]` : "";
      return [resource + index, textOf(type), recordOf(attributes ?? flat)];
    });
}

function shownInstances(root: Values): Instance[] {
  const modules = [root];
  for (const { child_modules: children } of modules) for (const child of recordsIn(children)) modules.push(child);
  return modules
    .flatMap(({ resources }) => recordsIn(resources))
    .filter(({ mode, deposed_key: deposed }) => mode === "managed" && !deposed)
    .map(({ address, type, values }) => [textOf(address), textOf(type), recordOf(values)]);
}

/** Up to Terraform 0.11, a key is such as `libvirt_domain.web.0`, and a module's path such as `["root", "app"]`. */
function oldInstances({ path, resources }: Values): Instance[] {
  const prefix = (Array.isArray(path) ? path.slice(1) : []).map((name) => `module.${textOf(name)}.`).join("");
  return Object.entries(recordOf(resources))
    .filter(([key]) => !key.startsWith("data."))
    .map(([key, resource]) => {
      const { type, primary } = recordOf(resource);
      const { id, attributes } = recordOf(primary);
      return [prefix + key.replace(/^([^.]+\.[^.]+)\.(\d+)$/, "$1[$2]"), textOf(type), { id, ...recordOf(attributes) }];
    });
}

/** A quoted text of Terraform's language, in which `${` and `%{` would start a template. */
function hclText(text: string): string {
  const escapes: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\" };
  const escape = (char: string): string => escapes[char] ?? `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `"${text.replace(/["\\\p{Cc}]/gu, escape).replace(/([$%])\{/g, "$1$1{")}"`;
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");
const recordOf = (value: unknown): Values => (isRecord(value) ? value : {});
const recordsIn = (value: unknown): Values[] => (Array.isArray(value) ? value.filter(isRecord) : []);
