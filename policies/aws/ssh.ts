import { type Field, independently } from "../field";
import { type Context, defineRule } from "../rule";
import { isWorld, widestPrefix } from "./ranges";
import { NODE_GROUP } from "./types";

const SSH_PORT = 22;
const GROUPS = ["aws:ec2/securityGroup:SecurityGroup", "aws:ec2/defaultSecurityGroup:DefaultSecurityGroup"];
const SOURCE_KEYS = ["cidrBlocks", "ipv6CidrBlocks", "cidrIpv4", "cidrIpv6"];

export const noSshFromAnywhere = defineRule({
  name: "no-ssh-from-anywhere",
  description: "No security group admits SSH from the world.",
  levels: { dev: "mandatory", production: "mandatory" },
  settings: { widestPrefix },

  check({ type, inputs }, context) {
    if (GROUPS.includes(type)) {
      inputs.get("ingress").each((rule) => checkIngress(rule, context));
    } else if (type === "aws:ec2/securityGroupRule:SecurityGroupRule") {
      if (inputs.get("type").text() === "ingress") checkIngress(inputs, context);
    } else if (type === "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule") {
      checkIngress(inputs, context);
    } else if (type === NODE_GROUP && inputs.get("remoteAccess", "ec2SshKey").isGiven) {
      const sources = inputs.get("remoteAccess", "sourceSecurityGroupIds");
      const fix = "List the groups that may connect, or remove `remoteAccess` and use Session Manager.";
      if (sources.items().length === 0) context.report(sources, "is not set, so EKS opens port 22 to the world", fix);
    }
  },
});

function checkIngress(rule: Field, { settings, report }: Context<{ widestPrefix: number }>): void {
  const checkSource = (cidr: Field): void => {
    if (!isWorld(cidr, settings.widestPrefix) || !admitsSsh(rule)) return;
    report(cidr, `admits SSH from ${cidr.shown}`, "Name your own range, or leave port 22 out of the rule.");
  };
  independently(...SOURCE_KEYS.map((key) => () => rule.get(key).each(checkSource)));
}

function admitsSsh(rule: Field): boolean {
  const protocol = String(rule.get("ipProtocol").value ?? rule.get("protocol").value).toLowerCase();
  if (protocol === "-1" || protocol === "all") return true;
  const [from = 0, to = Infinity] = [rule.get("fromPort").number(), rule.get("toPort").number()];
  return ["tcp", "6"].includes(protocol) && from <= SSH_PORT && (to >= SSH_PORT || to === -1);
}
