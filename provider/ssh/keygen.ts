import { lazy } from "../../core/lazy";
import { keyBlob, type KeyPair } from "../../core/ssh-keys";

const ssh2 = lazy<typeof import("ssh2")>(__filename, "ssh2");
const ED25519_BLOB_BYTES = 51;

export function generateKeyPair(comment: string): KeyPair {
  for (;;) {
    const pair = ssh2().utils.generateKeyPairSync("ed25519", { comment });
    // ssh2 drops a public key's leading zero byte, so one pair in 256 is unusable.
    if (keyBlob(pair.public)?.length === ED25519_BLOB_BYTES)
      return { publicKey: pair.public, privateKey: pair.private };
  }
}
