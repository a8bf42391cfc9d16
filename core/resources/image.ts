import type { HypervisorKind } from "../names";

export type Architecture = "amd64" | "arm64";

/** A Debian cloud image, built on the deployer from Debian's packages. */
export interface ImageRecipe {
  readonly release: string;
  readonly arch: Architecture;
  readonly for: HypervisorKind;
  readonly packages: readonly string[];
}

/** Where a disk image comes from. Paths are relative to the project's root. */
export type ImageSource =
  | { readonly kind: "url"; readonly url: string; readonly sha256?: string; readonly checksums?: string }
  | { readonly kind: "file"; readonly file: string; readonly sha256?: string }
  | { readonly kind: "build"; readonly recipe: ImageRecipe };

/** A source, and the contents that it stands for in this stack. */
export interface PinnedImage {
  readonly source: ImageSource;
  /** `sha256:` or `sha512:` and the file's digest; for a built image, `recipe:` and the recipe's. */
  readonly digest: string;
}

/** The plugin function that turns a source into a digest, through the lock file. */
export const PIN_IMAGE = "keelson:index:pinImage";

export interface PinImageArgs {
  readonly source: ImageSource;
  readonly lockFile: string;
}

/** What the user wrote to choose an image. Only a change here, not a moved pin, asks for a rebuild. */
export function imageOrigin(source: ImageSource): string {
  if (source.kind === "build") {
    const { release, arch, packages } = source.recipe;
    return ["build", release, arch, ...packages].join(" ");
  }
  const place = source.kind === "url" ? source.url : source.file;
  return source.sha256 ? `${place} sha256:${source.sha256}` : place;
}
