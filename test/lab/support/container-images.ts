import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { debian } from "./installers";
import { local } from "./process";
import { scratch } from "./scratch";

export const PAUSE_IMAGE = "lab.test/pause:1";
export const BUSYBOX_IMAGE = "lab.test/busybox:1";

export interface ContainerImage {
  readonly names: readonly string[];
  /** Each program's path in the image, to its path here. The libraries that it needs come along. */
  readonly programs?: Record<string, string>;
  readonly entrypoint?: readonly string[];
  readonly user?: string;
}

/** The lab has no registry. This writes images, each with busybox in it, into an archive that containerd imports. */
export async function imageArchive(images: readonly ContainerImage[]) {
  await debian(["busybox"]);
  const folder = scratch("images");
  const manifest = [];
  for (const [index, { names, programs, entrypoint, user }] of images.entries()) {
    const [layer, config] = [`${index}.tar`, `${index}.json`];
    await local.run(["tar", "-C", await rootWith(programs), "-cf", join(folder, layer), "."]);
    const digest = createHash("sha256")
      .update(readFileSync(join(folder, layer)))
      .digest("hex");
    const settings = { Entrypoint: entrypoint, User: user, Env: ["PATH=/usr/local/bin:/usr/sbin:/bin"] };
    const rootfs = { type: "layers", diff_ids: [`sha256:${digest}`] };
    writeFileSync(
      join(folder, config),
      JSON.stringify({ architecture: "amd64", os: "linux", config: settings, rootfs }),
    );
    manifest.push({ Config: config, RepoTags: names, Layers: [layer] });
  }
  writeFileSync(join(folder, "manifest.json"), JSON.stringify(manifest));
  const archive = join(scratch("archive"), "images.tar");
  await local.run(["sh", "-ec", 'tar -cf "$0" -- *', archive], { cwd: folder });
  return archive;
}

/** A shell and a web server, and the image that holds a pod's namespaces. */
export const basicImages: ContainerImage[] = [
  { names: [BUSYBOX_IMAGE] },
  { names: [PAUSE_IMAGE], entrypoint: ["sleep", "inf"], user: "65535" },
];

async function rootWith(programs: Record<string, string> = {}) {
  const root = scratch("image");
  const copy = (from: string, to: string) => {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    cpSync(from, join(root, to), { dereference: true });
  };
  for (const [path, from] of Object.entries({ "/bin/busybox": "/bin/busybox", ...programs })) {
    copy(from, path);
    for (const library of (await local.attempt(["ldd", from])).stdout.match(/\/\S+(?= \()/g) ?? [])
      copy(library, library);
  }
  for (const applet of (await local.run(["busybox", "--list"])).split("\n")) {
    if (applet !== "busybox" && !(`/bin/${applet}` in programs)) symlinkSync("busybox", join(root, "bin", applet));
  }
  mkdirSync(join(root, "tmp"));
  await local.run(["chmod", "1777", join(root, "tmp")]);
  return root;
}
