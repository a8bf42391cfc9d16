import { type Field, independently } from "../field";
import { defineRule, type Report } from "../rule";
import { eachAllow } from "./statements";
import { ROLE } from "./types";

const EVERY_ACTION = /^\*+(:\*+)?$/;
const EVERY_RESOURCE = /^(\*+|arn:\*+|arn:[^:]*:\*+(:\**)*)$/;
const ADMINISTRATOR = /^arn:[^:]+:iam::aws:policy\/AdministratorAccess$/;

/** The input in which each type takes a document of permissions. */
const DOCUMENTS = new Map([
  ["aws:iam/policy:Policy", "policy"],
  ["aws:iam/rolePolicy:RolePolicy", "policy"],
  ["aws:iam/userPolicy:UserPolicy", "policy"],
  ["aws:iam/groupPolicy:GroupPolicy", "policy"],
  ["aws:ssoadmin/permissionSetInlinePolicy:PermissionSetInlinePolicy", "inlinePolicy"],
]);

/** The input in which each type takes managed policies. */
const ATTACHMENTS = new Map([
  [ROLE, "managedPolicyArns"],
  ["aws:iam/policyAttachment:PolicyAttachment", "policyArn"],
  ["aws:iam/rolePolicyAttachment:RolePolicyAttachment", "policyArn"],
  ["aws:iam/userPolicyAttachment:UserPolicyAttachment", "policyArn"],
  ["aws:iam/groupPolicyAttachment:GroupPolicyAttachment", "policyArn"],
  ["aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive", "policyArns"],
  ["aws:ssoadmin/managedPolicyAttachment:ManagedPolicyAttachment", "managedPolicyArn"],
]);

export const iamNoFullAccess = defineRule({
  name: "iam-no-full-access",
  description: "No IAM policy allows every action on every resource.",
  levels: { dev: "mandatory", production: "mandatory" },

  check({ type, inputs }, { report }) {
    const [document, attachment] = [DOCUMENTS.get(type), ATTACHMENTS.get(type)];
    independently(
      () => document && checkDocument(inputs.get(document), report),
      () => attachment && inputs.get(attachment).each((arn) => checkAttachment(arn, report)),
      () => type === ROLE && inputs.get("inlinePolicies").each((inline) => checkDocument(inline.get("policy"), report)),
    );
  },
});

function checkDocument(document: Field, report: Report): void {
  eachAllow(document, report, (statement) => {
    // "All but these" leaves as good as all.
    const coversAll = (key: string, everything: RegExp): boolean => {
      const excepted = statement.get(`Not${key}`);
      const listsAll = (list: Field): boolean => list.texts().some((text) => everything.test(text));
      return excepted.isSet ? !listsAll(excepted) : listsAll(statement.get(key));
    };
    if (!coversAll("Action", EVERY_ACTION) || !coversAll("Resource", EVERY_RESOURCE)) return;
    const butSome = statement.get("NotAction").isSet || statement.get("NotResource").isSet ? ", but for a few" : "";
    const fix = "List the actions that are needed under Action, or the resources under Resource.";
    report(statement, `allows every action on every resource${butSome}`, fix);
  });
}

function checkAttachment(arn: Field, report: Report): void {
  if (ADMINISTRATOR.test(arn.text() ?? "")) {
    report(arn, "is AdministratorAccess, which allows every action on every resource", "Attach a narrower policy.");
  }
}
