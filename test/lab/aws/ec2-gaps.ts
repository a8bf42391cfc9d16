/** What EC2 does and ministack does not. */
import { elements, type Emulator, type Message } from "./emulators";

export class Ec2Gaps {
  /** The XML that ministack leaves out of each VPC endpoint's description. */
  private readonly endpoints = new Map<string, string>();

  constructor(private readonly ministack: Emulator) {}

  async answer(message: Message) {
    const request = new URLSearchParams(message.body);
    const action = request.get("Action");
    // EC2 ignores the ports of a rule for all protocols. ministack compares them, and so would revoke nothing.
    if (action === "RevokeSecurityGroupEgress" && request.get("IpPermissions.1.IpProtocol") === "-1") {
      for (const port of ["FromPort", "ToPort"]) request.delete(`IpPermissions.1.${port}`);
    }
    const answer = await this.ministack.send({ ...message, body: request.toString() });
    if (action === "CreateVpcEndpoint" && request.has("SecurityGroupId.1")) {
      const group = `<groupSet><item><groupId>${request.get("SecurityGroupId.1")}</groupId></item></groupSet>`;
      const dns = `<privateDnsEnabled>${request.get("PrivateDnsEnabled")}</privateDnsEnabled>`;
      this.endpoints.set(elements(answer.body, "vpcEndpointId")[0]!, group + dns);
    }
    const completed = (element: string, id: string) => element + (this.endpoints.get(id) ?? "");
    return { ...answer, body: answer.body.replace(/<vpcEndpointId>(.*?)<\/vpcEndpointId>/g, completed) };
  }
}
