import type { Context } from "./plugin/context";
import type { Shell } from "./ssh/shell";

/** Makes one of something for each host that this plugin talks to. A promise that fails is made again. */
export function perHost<Value>(make: (context: Context) => Value): (context: Context) => Value {
  const made = new WeakMap<Shell, Value>();
  return (context) => {
    const value = made.get(context.host) ?? make(context);
    if (!made.has(context.host) && value instanceof Promise) value.catch(() => made.delete(context.host));
    made.set(context.host, value);
    return value;
  };
}
