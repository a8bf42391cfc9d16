import ipaddr from "ipaddr.js";
import { UserError } from "../../core/errors";

/** A URL's host, without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === "https:" ? 443 : 80);
}

/** The proxy for a URL, by the rules that Helm and kubectl follow: loopback and `NO_PROXY` go direct. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const name = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const setting = env[name] || env[name.toLowerCase()];
  if (!setting) return undefined;
  const exceptions = `localhost,127.0.0.0/8,::1,${env.NO_PROXY || env.no_proxy || ""}`.toLowerCase().split(/[\s,]+/);
  if (exceptions.some((exception) => covers(exception, hostOf(url), portOf(url)))) return undefined;

  const text = setting.includes("://") ? setting : `http://${setting}`;
  if (!URL.canParse(text) || !/^https?:/i.test(text)) {
    throw new UserError(`${name} must be an http:// or https:// URL, such as http://proxy.example.com:3128.`);
  }
  return new URL(text);
}

function covers(exception: string, host: string, port: number): boolean {
  if (exception === "*") return true;
  if (ipaddr.isValidCIDR(exception)) {
    const range = ipaddr.parseCIDR(exception);
    const address = ipaddr.isValid(host) ? ipaddr.parse(host) : undefined;
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const withPort = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(exception);
  if (withPort && Number(withPort[3]) !== port) return false;
  const name = (withPort?.[1] ?? withPort?.[2] ?? exception).replace(/^\*/, "");
  if (name === "") return false;
  return name.startsWith(".") ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}
