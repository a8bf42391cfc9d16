import type { HypervisorKind } from "../../core/names";
import type { ImageSource } from "../../core/resources/image";
import type { ImageSpec } from "../schema/images";

/** Where an image's file comes from. An ESXi base VM has none. */
export function imageSourceOf(image: ImageSpec, hypervisor: HypervisorKind): ImageSource | undefined {
  const { url, file, build, sha256, checksums, arch } = image;
  if (url) return { kind: "url", url, sha256, checksums };
  if (file) return { kind: "file", file, sha256 };
  return build && { kind: "build", recipe: { ...build, packages: build.packages.toSorted(), arch, for: hypervisor } };
}
