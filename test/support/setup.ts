import fc from "fast-check";

process.setSourceMapsEnabled(true);
process.env.AWS_EC2_METADATA_DISABLED = "true";
process.env.PULUMI_SKIP_UPDATE_CHECK = "true";
fc.configureGlobal({ seed: 20261225 });
