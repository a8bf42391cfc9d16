import * as z from "zod";
import { ESXI_IMAGE } from "../../core/resources/esxi";
import { KVM_BASE_IMAGE } from "../../core/resources/kvm";
import { defineRule } from "../rule";

export const imageChecksum = defineRule({
  name: "image-checksum",
  description: "A downloaded image is verified against a checksum.",
  levels: { dev: "mandatory", production: "mandatory" },
  settings: { localFiles: z.boolean().default(false).describe("A local file needs one too.") },
  production: { localFiles: true },

  check({ type, inputs }, { settings, report }) {
    if (type === KVM_BASE_IMAGE || type === ESXI_IMAGE) {
      const source = inputs.get("image", "source");
      const kind = source.get("kind").text();
      const sha256 = source.get("sha256");
      if (kind === "url" && !sha256.isSet && !source.get("checksums").isSet) {
        report(sha256, "is not set", "Give the image `sha256`, or `checksums` with the URL of its publisher's list.");
      } else if (kind === "file" && settings.localFiles && !sha256.isSet) {
        report(sha256, "is not set", "Give the image `sha256`, as sha256sum prints it for the file.");
      }
    } else if (type === "libvirt:index/volume:Volume" && /^https?:/i.test(inputs.get("source").text() ?? "")) {
      const fix = "Download and verify the image first, and give its path.";
      report(inputs.get("source"), "is a URL, which this provider cannot verify", fix);
    }
  },
});
