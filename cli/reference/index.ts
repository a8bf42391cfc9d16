import { join } from "node:path";
import { readStack } from "../../stack/read";
import { sourceFromFile } from "../../stack/source-file";
import { diagramOf } from "../graph";
import { renderSvg } from "../graph/svg";
import { packageRoot } from "../package-root";
import { stackFileSchema } from "./json-schema";
import { referencePage } from "./page";

/** The files that are made from the source and kept in the repository, by their paths. */
export function generatedFiles(): Record<string, string> {
  const example = readStack(sourceFromFile(join(packageRoot, "examples", "k0s-ha.yaml")));
  return {
    "stack.schema.json": `${JSON.stringify(stackFileSchema(), null, 2)}\n`,
    "docs/reference.md": referencePage(),
    "docs/images/k0s-ha.svg": renderSvg(diagramOf(example)),
  };
}
