const MAGIC = 0xfd2fb528;
const REPEATED_BYTE = 1;

/** The zstd frame that starts `stored`, without the bytes that follow it. The layout is that of RFC 8878. */
export function firstFrame(stored: Buffer): Buffer | undefined {
  if (stored.length < 5 || stored.readUInt32LE(0) !== MAGIC) return undefined;
  const flags = stored.readUInt8(4);
  const isOneSegment = (flags & 0x20) !== 0;
  const [sizeFlag, dictionaryFlag, checksumBytes] = [flags >> 6, flags & 3, flags & 4];
  const sizeBytes = sizeFlag === 0 ? Number(isOneSegment) : 2 ** sizeFlag;
  let at = 5 + Number(!isOneSegment) + ((2 ** dictionaryFlag) >> 1) + sizeBytes;
  while (at + 3 <= stored.length) {
    const block = stored.readUIntLE(at, 3);
    at += 3 + (((block >> 1) & 3) === REPEATED_BYTE ? 1 : block >> 3);
    if (block & 1) return at + checksumBytes <= stored.length ? stored.subarray(0, at + checksumBytes) : undefined;
  }
  return undefined;
}
