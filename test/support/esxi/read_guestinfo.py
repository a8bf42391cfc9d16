"""Reads guestinfo from the environment with cloud-init's own VMware datasource, and prints what it makes of it."""

import json
import sys

from cloudinit import helpers, safeyaml
from cloudinit.config import schema
from cloudinit.net import netplan, network_state, networkd
from cloudinit.sources import DataSourceVMware

target = sys.argv[1]
source = DataSourceVMware.DataSourceVMware({}, None, helpers.Paths({"run_dir": target, "cloud_dir": target}))
if not source._get_data():
    sys.exit("the datasource found no data")

user_data = safeyaml.load(source.userdata_raw)
schema.validate_cloudconfig_schema(user_data, schema.get_schema(), strict=True)

state = network_state.parse_net_config_data(source.network_config, skip_broken=False)
json.dump(
    {
        "instanceId": source.get_instance_id(),
        "hostname": source.metadata["local-hostname"],
        "userData": user_data,
        "netplan": safeyaml.load(netplan.Renderer({"features": []})._render_content(state)),
        "networkd": networkd.Renderer()._render_content(state),
    },
    sys.stdout,
)
