import * as pulumi from "@pulumi/pulumi";
import { mapValues } from "../core/objects";
import type { StackSource } from "./model";

/** The running stack's configuration. The engine hands structured values over as JSON. */
export function sourceFromEngine(): StackSource {
  const config = mapValues(pulumi.runtime.allConfig(), (text): unknown => {
    try {
      return /^[[{]/.test(text) ? JSON.parse(text) : text || undefined;
    } catch {
      return text;
    }
  });
  // The SDK has this function but leaves it out of its types.
  const runtime = pulumi.runtime as unknown as { isConfigSecret(key: string): boolean };
  const decryptedKeys = Object.keys(config).filter((key) => runtime.isConfigSecret(key));
  return { project: pulumi.getProject(), stack: pulumi.getStack(), root: process.cwd(), config, decryptedKeys };
}
