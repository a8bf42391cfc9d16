import { join } from "node:path";
import { cached, debian, Host, local, scratch } from "../../lab/support";

/** Debian's cloud-init, unpacked and not installed, so that it never runs at this machine's boot. */
async function cloudInit() {
  const libraries = ["yaml", "jsonschema", "jinja2", "jsonpatch", "configobj", "requests", "netifaces"];
  await debian(libraries.map((name) => `python3-${name}`));
  const folder = await cached("cloud-init", "unpacked", (cwd) =>
    local.run(
      "{ apt-get download cloud-init || { apt-get update && apt-get download cloud-init; }; } && dpkg -x *.deb .",
      { cwd },
    ),
  );
  return join(folder, "usr/lib/python3/dist-packages");
}

/** What real cloud-init makes of a VMX's guestinfo. It throws if the user data fails cloud-init's schema. */
export async function readGuestinfo(vmx: Record<string, string>) {
  const values = Object.entries(vmx).filter(([key]) => key.startsWith("guestinfo."));
  const env = Object.fromEntries(
    values.map(([key, value]) => [`VMX_${key.toUpperCase().replaceAll(".", "_")}`, value]),
  );
  const PYTHONPATH = await cloudInit();
  const guest = await Host.create("guest");
  try {
    const command = ["/usr/bin/python3", join(__dirname, "read_guestinfo.py"), scratch()];
    return JSON.parse(await guest.run(command, { env: { ...env, VMX_GUESTINFO: "1", PYTHONPATH } }));
  } finally {
    await guest.stop();
  }
}
