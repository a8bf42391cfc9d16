import { deployStack } from "./stack/compose";
import { dropSdkTraces } from "./stack/compose/sdk-traces";
import { readStack } from "./stack/read";
import { sourceFromEngine } from "./stack/source-engine";

dropSdkTraces();

export const { machines, clusters } = deployStack(readStack(sourceFromEngine()));
