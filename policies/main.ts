import { PolicyPack } from "@pulumi/policy";
import { createPolicies } from "./pack";

new PolicyPack("keelson", { policies: createPolicies() });
