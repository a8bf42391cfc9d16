/** What Identity Center does and moto does not. */
import { json } from "./eks-gaps";
import { type Emulator, type Message, REGION } from "./emulators";

export class SsoGaps {
  private readonly sets = new Map<string, { name: string; tags: unknown; assignments: number }>();

  constructor(
    private readonly ministack: Emulator,
    private readonly moto: Emulator,
  ) {}

  async answer(message: Message) {
    const action = message.headers["x-amz-target"].split(".")[1];
    const request = JSON.parse(message.body);
    if (action === "ListTagsForResource") return json({ Tags: this.sets.get(request.ResourceArn)?.tags });
    if (action === "DescribePermissionSetProvisioningStatus") {
      return json({ PermissionSetProvisioningStatus: { Status: "SUCCEEDED" } });
    }
    const answer = await this.moto.send(message);
    if (answer.status >= 300) return answer;
    if (action === "CreatePermissionSet") {
      const arn = JSON.parse(answer.body).PermissionSet.PermissionSetArn;
      this.sets.set(arn, { name: request.Name, tags: request.Tags, assignments: 0 });
    }
    if (/^(Create|Delete)AccountAssignment$/.test(action)) await this.provisionRole(request.PermissionSetArn, action);
    return answer;
  }

  /** An account has a permission set's role from its first assignment to its last. */
  private async provisionRole(arn: string, action: string) {
    const set = this.sets.get(arn)!;
    const RoleName = `AWSReservedSSO_${set.name}_0123456789abcdef`;
    if (action.startsWith("Create") && set.assignments++ === 0) {
      const Path = `/aws-reserved/sso.amazonaws.com/${REGION}/`;
      const AssumeRolePolicyDocument = JSON.stringify({ Version: "2012-10-17", Statement: [] });
      await this.ministack.query("iam", { Action: "CreateRole", RoleName, Path, AssumeRolePolicyDocument });
    }
    if (action.startsWith("Delete") && --set.assignments === 0) {
      await this.ministack.query("iam", { Action: "DeleteRole", RoleName });
    }
  }
}
