export { basicAuthorization } from "./connection";
export { download, type DownloadOptions } from "./download";
export { displayUrl, FetchError, StatusError, type Layer } from "./errors";
export { fetchText, probe, type HttpOptions } from "./request";
export { ChecksumError, findCached, isCached, parseDigest, store, type CachedFile } from "./store";
