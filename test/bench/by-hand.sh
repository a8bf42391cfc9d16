#!/bin/sh
# by-hand COUNT MEMORY_MIB DISK_GIB: what an administrator would script, ten machines at a time, with Keelson's devices.
set -e
cd /srv/hand
[ $# = 4 ] || { seq "$1" | xargs -P10 -n1 "$0" "$@"; exit; }
vm=hand-$4
mkdir "$vm"
printf 'instance-id: %s\nlocal-hostname: %s\n' "$vm" "$vm" >"$vm/meta-data"
cat >"$vm/user-data" <<END
#cloud-config
users: [{ name: ops, shell: /bin/bash, sudo: "ALL=(ALL) NOPASSWD:ALL", ssh_authorized_keys: ["$(cat ~/.ssh/authorized_keys)"] }]
ssh_genkeytypes: [ed25519]
END
cat >"$vm/network-config" <<END
version: 2
ethernets: { lan: { match: { name: "en*" }, addresses: [192.0.2.$((150 + $4))/24] } }
END
genisoimage -quiet -output "$vm.iso" -volid cidata -joliet -rock "$vm"
qemu-img create -q -f qcow2 -F qcow2 -b "$PWD/base.qcow2" "$vm.qcow2" "$3G"
cat >"$vm.xml" <<END
<domain type="qemu">
  <name>$vm</name>
  <memory unit="MiB">$2</memory>
  <vcpu>1</vcpu>
  <os><type arch="x86_64" machine="q35">hvm</type><boot dev="hd"/></os>
  <features><acpi/><apic/></features>
  <cpu mode="maximum"/>
  <devices>
    <disk type="file"><driver name="qemu" type="qcow2"/><source file="$PWD/$vm.qcow2"/><target dev="vda" bus="virtio"/></disk>
    <disk type="file"><source file="$PWD/$vm.iso"/><target dev="vdb" bus="virtio"/><readonly/></disk>
    <interface type="bridge"><source bridge="br0"/><model type="virtio"/></interface>
    <controller type="usb" model="none"/>
    <serial type="pty"><log file="$PWD/$vm.log"/></serial>
    <channel type="unix"><target type="virtio" name="org.qemu.guest_agent.0"/></channel>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
    <video><model type="vga"/></video>
  </devices>
</domain>
END
virsh -q -c qemu:///system "define $vm.xml; autostart $vm; start $vm"
