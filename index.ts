import { deployStack } from "./stack/compose";
import { readStack } from "./stack/read";
import { sourceFromEngine } from "./stack/source-engine";

// The SDK takes a stack trace for every promise, and looks for source maps, which the compiled package does not have.
if (__filename.endsWith(".js")) Reflect.deleteProperty(Error, "prepareStackTrace");

export const { machines, clusters } = deployStack(readStack(sourceFromEngine()));
