import type { Candidate } from "../../core/erasing";
import type { Context } from "./context";

/** Inputs as `check`, `diff` and `preview` get them: a key is left out while any part of its value is unknown. */
export interface Proposal<Inputs> {
  readonly news: Partial<Inputs>;
  readonly unknown: ReadonlySet<keyof Inputs>;
}

export interface Change<Inputs, Outputs> extends Proposal<Inputs> {
  /** The inputs as last applied or refreshed, with the outputs. */
  readonly olds: Inputs & Outputs;
  /** The keys that differ or are unknown. */
  readonly changed: ReadonlySet<keyof Inputs>;
}

export interface Verdict<Inputs> {
  /** Changed keys that need a new resource. The old one is deleted first. */
  readonly replaces?: readonly (keyof Inputs)[];
  /** Changed keys that call for no update. */
  readonly ignores?: readonly (keyof Inputs)[];
}

/** What a change is given beyond the context. */
export interface Attempt<Outputs> extends Context {
  /**
   * Records the outputs so far. Call it before the first side effect: from then on a failure leaves the resource
   * in state with `ready: false`, so that the next `up` finishes it and `destroy` removes it.
   */
  checkpoint(outputs: Outputs): void;
}

/**
 * One kind of resource. Its state is one flat object of inputs, outputs and `ready`, so inputs and outputs
 * must not share a key. Secrets arrive as plain values, and every key that held one is stored as a secret.
 */
export interface ResourceType<Inputs, Outputs> {
  /** Every output key, and whether it is always secret. A private one is for the plugin alone, and never unknown. */
  readonly outputs: { readonly [Key in keyof Required<Outputs>]: "plain" | "secret" | "private" };
  /**
   * Inputs that the state of an earlier release lacks. Their arrival is no change. Until an update stores them, each is
   * compared with what the program declared in the run before.
   */
  readonly laterInputs?: readonly (keyof Inputs)[];
  /** Inputs that are always stored as secrets. The component names them in `additionalSecretOutputs`, for older state. */
  readonly secretInputs?: readonly (keyof Inputs)[];
  /** Outputs that hold the text of some inputs, and so are secret when one of those is. */
  readonly copies?: { readonly [Key in keyof Outputs]?: readonly (keyof Inputs)[] };
  /** Mistakes in the inputs, as key and reason. No I/O. */
  check?(proposal: Proposal<Inputs>): readonly (readonly [key: string, reason: string])[];
  /** Called when some input changed. Throws a `UserError` to refuse the change. No I/O. */
  diff?(change: Change<Inputs, Outputs>, context: Context): Verdict<Inputs>;
  /** The outputs that are known before the change is made; the rest preview as unknown. No I/O. */
  preview(proposal: Proposal<Inputs>, olds: (Inputs & Outputs) | undefined, context: Context): Partial<Outputs>;
  /** In the preview of an update: says what only the hosts know, and throws if it cannot work. It changes nothing. */
  foresee?(proposal: Proposal<Inputs>, olds: Inputs & Outputs, context: Context): Promise<void>;
  create(inputs: Inputs, attempt: Attempt<Outputs>): Promise<Outputs>;
  /**
   * What differs from the stored state, or `"absent"`. Returning a changed input or `ready: false` makes the next
   * `up` call `update`. When the host cannot be asked, it throws.
   */
  read(olds: Inputs & Outputs, context: Context): Promise<Partial<Inputs & Outputs & Readiness> | "absent">;
  update(inputs: Inputs, olds: Inputs & Outputs & Readiness, attempt: Attempt<Outputs>): Promise<Outputs>;
  /** Never called on a lost host. */
  delete(olds: Inputs & Outputs, context: Context): Promise<void>;
  /** For `keelson recover`, in place of a create or update that would change something: describes what is there. */
  recover?(inputs: Inputs, context: Context): Promise<Outputs & Readiness>;
  /** What a delete, or with `news` an update, would bring to the erasing gate. It changes nothing. */
  erasures?(olds: Inputs & Outputs, context: Context, news?: Partial<Inputs>): Promise<Candidate[]>;
}

export interface Readiness {
  readonly ready: boolean;
}

/** A function that programs call through `Deployment.invoke`. It also runs in preview. */
export type PluginFunction<Args, Result> = (args: Args, context: Context) => Promise<Result>;
