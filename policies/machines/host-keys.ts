import * as z from "zod";
import { type Field, independently } from "../field";
import { defineRule, type Report } from "../rule";
import { COMMANDS, KEELSON_PROVIDER } from "./types";

const CHECKING_OFF = /StrictHostKeyChecking[= ]+["']?(no|off)\b|UserKnownHostsFile[= ]+["']?\/dev\/null/i;
const LIBVIRT_CHECKING_OFF = /[?&](no_verify(?!=0)|known_hosts_verify=ignore)/;
const KEY_FIX = "Set `hostKey` to the server's public key, from its /etc/ssh/ssh_host_ed25519_key.pub.";

export const hostKeyVerified = defineRule({
  name: "host-key-verified",
  description: "Every SSH connection verifies the server's host key.",
  levels: { dev: "mandatory", production: "mandatory" },
  settings: {
    pinned: z.boolean().default(false).describe("Keelson's hosts need `hostKey`; `known_hosts` is not enough."),
  },

  check({ type, inputs }, { settings, report }) {
    if (type === "pulumi:providers:libvirt") checkLibvirtUri(inputs.get("uri"), report);
    if (type === KEELSON_PROVIDER && settings.pinned) checkPinned(inputs, report);
    const connections = type.startsWith("command:remote:") ? [["connection"], ["connection", "proxy"]] : [];
    const commands = COMMANDS.includes(type) ? ["create", "update", "delete"] : [];
    independently(
      ...connections.map((keys) => () => checkConnection(inputs.get(...keys), report)),
      ...commands.map((key) => () => checkCommand(inputs.get(key), report)),
    );
  },
});

function checkConnection(connection: Field, report: Report): void {
  if (connection.isSet && !connection.get("hostKey").isSet) {
    report(connection.get("hostKey"), "is not set, so any server is trusted", KEY_FIX);
  }
}

function checkCommand(command: Field, report: Report): void {
  if (CHECKING_OFF.test(command.text() ?? "")) {
    report(command, "turns off ssh's check of host keys", "Remove that option, and put the key in known_hosts.");
  }
}

function checkLibvirtUri(uri: Field, report: Report): void {
  if (LIBVIRT_CHECKING_OFF.test(uri.text() ?? "")) {
    report(uri, "turns off the check of the host", "Remove no_verify and known_hosts_verify from it.");
  }
}

function checkPinned(provider: Field, report: Report): void {
  const ssh = provider.get("ssh");
  const remote = ssh.get("host").isSet || provider.get("uri").text()?.startsWith("qemu+ssh:");
  if (remote && !provider.get("lost").flag() && !ssh.get("hostKey").isSet) {
    report(ssh.get("hostKey"), "is not set", KEY_FIX);
  }
}
