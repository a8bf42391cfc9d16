import assert from "node:assert/strict";
import { formatMistake } from "../../core/mistakes";
import { readStack } from "../../stack/read";
import { selfSigned } from "../support/certificates";
import { k0sConfig } from "../support/k0s-stacks";
import { EXAMPLES, mistakesIn, stackOf } from "../support/stacks";

function configWith(settings: object) {
  const { config, home } = k0sConfig(1, 2);
  Object.assign(home, settings);
  return config;
}
const shown = (mistakes: readonly any[]) => mistakes.map((mistake) => formatMistake(mistake)).join("\n");
const registry = (entry: object, host = "a.test") => ({ registries: { [host]: entry } });
const files = (entries: object) => ({ nodes: { work: { files: entries } } });
const file = (entry: object, path = "/etc/a") => files({ [path]: entry });
const TEXT = { content: "a" };

describe("the settings of a k0s cluster's nodes in the stack file", () => {
  const [one, other] = [selfSigned("one.test"), selfSigned("other.test")];
  const mistakes: [string, object, RegExp][] = [
    [
      "a URL as a registry",
      registry({}, "https://a.test"),
      /registries\["https:\/\/a.test"\].*\n.*not a registry's host/,
    ],
    ["a path as a registry", registry({}, "../../etc"), /not a registry's host/],
    ["another name for Docker Hub", registry({}, "index.docker.io"), /Write docker.io/],
    ["a mirror with no scheme", registry({ mirror: ["https://b", "c.test"] }), /mirror\[1\] = "c.test"\n.*not an http/],
    ["a login in a mirror", registry({ mirror: "https://me:hunter2@b.test" }), /an entry for b.test/],
    ["a user with no password", registry({ username: "me" }), /password\n.*missing beside `username`/],
    ["a login for every registry", registry({ username: "me", password: "hunter2" }, "*"), /would apply to every/],
    ["a certificate beside plain HTTP", registry({ plainHttp: true, ca: one.cert }), /no use beside `plainHttp`/],
    ["a missing certificate", registry({ ca: "files/none.pem" }), /\.ca = "files\/none.pem"\n.*no such file/],
    ["a file that is no certificate", registry({ ca: "kvm-k0s.yaml" }), /not a PEM certificate/],
    ["a key as a certificate", registry({ ca: one.key }), /\.ca\n.*a private key, not a certificate/],
    ["the key of another", registry({ clientCertificate: one.cert, clientKey: other.key }), /not the key of/],
    ["registries on too old a k0s", { ...registry({}), version: "v1.27.4+k0s.0" }, /Upgrade to v1.27.5/],
    ["a proxy with no scheme", { proxy: "proxy.test:3128" }, /proxy = "proxy.test:3128"\n.*not a proxy's URL/],
    ["a slash in a proxy's password", { proxy: { https: "http://me:hunter2/x@p.test" } }, /proxy.https\n[^]*%2F/],
    ["a proxy with no URL", { proxy: { noProxy: [".lan"] } }, /names no proxy/],
    ["a URL among what bypasses it", { proxy: { https: "http://p", noProxy: ["a", "http://b"] } }, /noProxy\[1\]/],
    ["a relative path", file(TEXT, "etc/a"), /nodes.work.files\["etc\/a"\]\n.*not the absolute path/],
    ["a path that climbs", file(TEXT, "/etc/../a"), /not the absolute path/],
    ["a folder", file(TEXT, "/etc/a/"), /not the absolute path/],
    ["a line break in a path", file(TEXT, "/etc/a\nb"), /not the absolute path/],
    ["a file of the kernel's", file(TEXT, "/proc/sys/vm/swappiness"), /sysctl.d/],
    ["k0s.yaml", file(TEXT, "/etc/k0s/k0s.yaml"), /a path that Keelson manages/],
    ["a folder of k0s's", file(TEXT, "/var/lib/k0s"), /a path that Keelson manages/],
    ["a drop-in of Keelson's", file(TEXT, "/etc/k0s/containerd.d/keelson-nvidia.toml"), /Keelson manages/],
    ["a file within a file", files({ "/etc/a": TEXT, "/etc/a/b": TEXT }), /\/etc\/a is given as a file/],
    ["a file with nothing", file({}), /neither `content` nor `source`/],
    ["a file with both", file({ ...TEXT, source: "kvm-k0s.yaml" }), /both `content` and `source`/],
    ["a missing source", file({ source: "none" }), /source = "none"\n.*no such file/],
    ["a folder as a source", file({ source: "files" }), /a folder, not a file/],
    ["a mode with no quotes", file({ ...TEXT, mode: 420 }), /mode = 420\n[^]*such as "0644"/],
    ["a mode that is not octal", file({ ...TEXT, mode: "0999" }), /such as "0644"/],
    [
      "a drop-in that k0s 1.36 would not start with",
      file({ content: '  [plugins."io.containerd.grpc.v1.cri".x]\n' }, "/etc/k0s/containerd.d/a.toml"),
      /in containerd 1's format/,
    ],
    ["backups with no interval", { backups: { keep: 2 } }, /backups.every/],
    ["backups every second", { backups: { every: "1s" } }, /from 5m to 365d/],
    ["keeping no backup", { backups: { every: "1d", keep: 0 } }, /backups.keep = 0/],
    ["backups among k0s's data", { backups: { every: "1d", path: "/var/lib/k0s/b" } }, /a reset or a reboot empties/],
  ];
  for (const [what, settings, message] of mistakes) {
    it(`refuses ${what}`, () => {
      const found = mistakesIn(configWith(settings));
      assert.match(shown(found), message);
      assert.doesNotMatch(shown(found), /hunter2|PRIVATE KEY/);
    });
  }

  const warnings: [string, object, RegExp][] = [
    ["a proxy for HTTP alone", { proxy: { http: "http://p.test" } }, /images are pulled with no proxy/],
    ["a certificate beside a mirror", registry({ mirror: "https://b.test", ca: one.cert }), /an entry for b.test/],
    [
      "registries on a node with its own runtime",
      { ...registry({}), nodes: { "work-1": { flags: ["--cri-socket=remote:unix:///run/c.sock"] } } },
      /no effect on work-1/,
    ],
  ];
  for (const [what, settings, message] of warnings) {
    it(`warns of ${what}`, () => assert.match(shown(stackOf(configWith(settings)).warnings), message));
  }

  it("accepts secrets that it cannot see", () => {
    const hidden = { secret: "s" };
    const config = configWith({
      ...registry({
        mirror: hidden,
        username: hidden,
        password: hidden,
        clientCertificate: one.cert,
        clientKey: hidden,
      }),
      ...file({ content: hidden, mode: hidden }),
      proxy: { https: hidden, noProxy: [hidden] },
    });
    config["keelson:secrets"] = { s: { secure: "v1:a:b" } };
    assert.deepEqual(readStack({ project: "keelson", stack: "dev", root: EXAMPLES, config }).warnings, []);
  });
});
