import { createHash } from "node:crypto";
import { InvalidValue } from "./errors";

/** Both halves in OpenSSH's formats. */
export interface KeyPair {
  readonly publicKey: string;
  readonly privateKey: string;
}

const PUBLIC_KEY = /(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/]+={0,2})(?:\s|$)/;

export function looksLikeKey(text: string): boolean {
  return /^(ssh|ecdsa|sk)-[\w@.-]+\s|^-{4,}\s?BEGIN/.test(text.trim()) || PUBLIC_KEY.test(text);
}

export function isPrivateKey(text: string): boolean {
  return /PRIVATE KEY|PuTTY-User-Key-File/.test(text);
}

/** Reads one line of an `authorized_keys` or `.pub` file. */
export function parsePublicKey(text: string): string {
  if (isPrivateKey(text)) {
    throw new InvalidValue("a private key where a public one belongs", "Use the .pub file that lies beside it.");
  }
  const line = text.trim();
  if (/[\r\n]/.test(line) || !keyBlob(line)) {
    throw new InvalidValue("not a whole OpenSSH public key", "Paste the one line of a .pub file, or give its path.");
  }
  return line;
}

/** A public key as it travels in the SSH protocol, if the text holds a well-formed one. */
export function keyBlob(publicKey: string): Buffer | undefined {
  const [, type, base64] = PUBLIC_KEY.exec(publicKey) ?? [];
  const blob = Buffer.from(base64 ?? "", "base64");
  let offset = 0;
  let fields = 0;
  for (; offset + 4 <= blob.length; fields++) offset += 4 + blob.readUInt32BE(offset);
  return offset === blob.length && fields >= 2 && keyType(blob) === type ? blob : undefined;
}

export function keyType(blob: Buffer): string {
  return blob.toString("latin1", 4, 4 + blob.readUInt32BE(0));
}

/** The fingerprint that `ssh-keygen -l` prints. */
export function fingerprint(blob: Buffer): string {
  return `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
}

/** Reads a server's public key or its fingerprint. */
export function parseHostKey(text: string): string {
  return /^SHA256:[A-Za-z0-9+/]{43}$/.test(text.trim()) ? text.trim() : parsePublicKey(text);
}
