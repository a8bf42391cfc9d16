import { createReadStream, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf, InvalidValue, UserError } from "../../core/errors";
import { readTerraformState, type TerraformResource } from "../../core/import/terraform-state";
import { formatBytes, MIB } from "../../core/sizes";
import { decodeText } from "../../core/text";

export const LARGEST_STATE_BYTES = 64 * MIB;

/** The resources in a state file, in a folder's terraform.tfstate, or with `-` on standard input. */
export async function readStateFile(given: string): Promise<TerraformResource[]> {
  try {
    const isFolder = given !== "-" && statSync(given).isDirectory();
    const stream =
      given === "-" ? process.stdin : createReadStream(isFolder ? join(given, "terraform.tfstate") : given);
    const resources = readTerraformState(decodeText(await readUpToLimit(stream)));
    if (resources.length > 0) return resources;
    throw new InvalidValue("has no resource of the libvirt or esxi provider", "Check the folder and the workspace.");
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined && !(error instanceof InvalidValue)) throw error;
    const problem =
      error instanceof InvalidValue
        ? error.message
        : code === "ERR_ENCODING_INVALID_ENCODED_DATA"
          ? "not text. Give the output of `terraform state pull`."
          : `cannot be read (${code}). For a remote state, use: terraform state pull | keelson import --from-terraform -`;
    throw new UserError(`${given === "-" ? "Standard input" : given}: ${problem}`);
  }
}

async function readUpToLimit(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > LARGEST_STATE_BYTES) {
      throw new InvalidValue(`larger than ${formatBytes(LARGEST_STATE_BYTES)}`, "Use `keelson import HOST` instead.");
    }
  }
  return Buffer.concat(chunks);
}
