import { UserError } from "../../core/errors";
import type { PinnedImage } from "../../core/resources/image";
import { ChecksumError, download } from "../http";
import type { Context } from "../plugin/context";
import { buildImage } from "./build";
import { digestOfFile, localPath } from "./pin";

/** Downloads, builds or finds an image on this computer, and gives the path of the verified file. */
export async function obtainImage({ source, digest }: PinnedImage, { signal, progress }: Context): Promise<string> {
  if (source.kind === "build") return buildImage(source.recipe, { signal, progress });
  if (source.kind === "file") {
    const path = localPath(source.file);
    const actual = await digestOfFile(path);
    if (actual !== digest) throw new UserError(`${path} has the wrong checksum: expected ${digest}, got ${actual}.`);
    return path;
  }
  try {
    return (await download(source.url, { digest, signal, progress })).path;
  } catch (error) {
    if (!(error instanceof ChecksumError) || source.sha256) throw error;
    throw new UserError(`${error.message} If the URL now serves a newer image, run: keelson lock --update`);
  }
}
