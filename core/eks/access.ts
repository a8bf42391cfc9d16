/** The access policies that `admins`, `editors` and `viewers` stand for. */
export const ACCESS_LEVELS = {
  admin: "AmazonEKSClusterAdminPolicy",
  edit: "AmazonEKSEditPolicy",
  view: "AmazonEKSViewPolicy",
} as const;

export type AccessLevel = keyof typeof ACCESS_LEVELS;

export interface AccessSpec {
  /** A role's or user's ARN. List it once for each policy. */
  readonly principal: string;
  /** Kubernetes groups, for your own RoleBindings. A change is made in place, and taking out the last replaces the entry. @default none */
  readonly groups?: readonly string[];
  /** Its name in Kubernetes. A change is made in place, and taking it out replaces the entry. @default chosen by EKS */
  readonly username?: string;
  /** An access policy's name, such as `AmazonEKSAdminViewPolicy`, or its ARN. A change replaces the association. @default none */
  readonly policy?: string;
  /** Where the policy holds. A change replaces the association. @default the whole cluster */
  readonly namespaces?: readonly string[];
}

/** One line of `access`, or with a level, of `admins`, `editors` or `viewers`. */
export type AccessGrant = AccessSpec & { readonly access?: AccessLevel };

/** The name of the access policy that a grant gives, if any. */
export function policyOf({ access, policy }: Pick<AccessGrant, "access" | "policy">): string | undefined {
  return policy?.split("/").at(-1) ?? (access && ACCESS_LEVELS[access]);
}

export interface AccessLists {
  readonly admins: readonly string[];
  readonly editors: readonly Pick<AccessSpec, "principal" | "namespaces">[];
  readonly viewers: readonly Pick<AccessSpec, "principal" | "namespaces">[];
  readonly access?: readonly AccessSpec[];
}

/** Every grant, by the key that lists it. */
export function grantsOf({ admins, editors, viewers, access = [] }: AccessLists): Record<string, AccessGrant[]> {
  return {
    admins: admins.map((principal) => ({ principal, access: "admin" })),
    editors: editors.map((grant) => ({ ...grant, access: "edit" })),
    viewers: viewers.map((grant) => ({ ...grant, access: "view" })),
    access: [...access],
  };
}

/** Those who are given every right in the whole cluster. */
export function administratorsOf(spec: AccessLists): string[] {
  return Object.values(grantsOf(spec))
    .flat()
    .filter((grant) => policyOf(grant) === ACCESS_LEVELS.admin && !grant.namespaces)
    .map(({ principal }) => principal);
}
