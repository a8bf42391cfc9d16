/**
 * A shell command that prints the SHA-256 of its input first on a line. OpenSSL uses the processor's instructions for
 * that, as many builds of sha256sum do not.
 */
export const SHA256 = "if openssl version >/dev/null 2>&1; then openssl dgst -sha256 -r; else sha256sum; fi";
