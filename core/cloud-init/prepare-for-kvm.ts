/** Scripts that root runs in a guest on ESXi before it moves. Each can be repeated, and leaves it able to boot there. */

const PATH = "set -eu; PATH=$PATH:/usr/sbin:/sbin";

/** On KVM the disks are vda, vdb and so on, at other places on the bus. */
const NAME_FILE_SYSTEMS = `${PATH}
if grep -Eq '(^| )root=/dev/(sd|nvme|disk/by-(id|path)/)' /proc/cmdline; then
  echo "its kernel finds the root file system by a device name that KVM does not have. Boot it with root=UUID=" >&2
  exit 1
fi
awk '$1 ~ "^/dev/(sd|nvme|disk/by-id/|disk/by-path/)" && $1 !~ "/(dm|md|lvm)-" { print $1 }' /etc/fstab | while read -r device; do
  uuid=$(blkid -s UUID -o value "$device") && [ -n "$uuid" ] || continue
  [ -e /etc/fstab.before-move ] || cp -p /etc/fstab /etc/fstab.before-move
  cp -p /etc/fstab /etc/fstab.keelson
  DEVICE=$device UUID=$uuid awk '$1 == ENVIRON["DEVICE"] { $1 = "UUID=" ENVIRON["UUID"] } 1' /etc/fstab >/etc/fstab.keelson
  mv /etc/fstab.keelson /etc/fstab
done`;

/** An initramfs that was made for its own host alone has only VMware's drivers. */
const ADD_DRIVERS = `${PATH}
kernel=$(uname -r)
! grep -qs /virtio_blk /lib/modules/"$kernel"/modules.builtin || exit 0
modinfo virtio_blk >/dev/null || { echo "its kernel has no virtio_blk. Install one that has" >&2; exit 1; }
if command -v dracut >/dev/null; then
  ! lsinitrd 2>/dev/null | grep -q virtio_blk || exit 0
  mkdir -p /etc/dracut.conf.d
  echo 'add_drivers+=" virtio_blk virtio_pci "' >/etc/dracut.conf.d/keelson-virtio.conf
  dracut --force --regenerate-all
elif command -v update-initramfs >/dev/null; then
  ! lsinitramfs "/boot/initrd.img-$kernel" | grep -q virtio_blk || exit 0
  grep -qx virtio_blk /etc/initramfs-tools/modules || printf '\\nvirtio_pci\\nvirtio_blk\\n' >>/etc/initramfs-tools/modules
  update-initramfs -u -k all
fi`;

/** The firmware's boot entries stay behind, and new firmware looks only in EFI/BOOT. */
const ADD_FALLBACK_LOADER = `${PATH}
[ -d /sys/firmware/efi ] || exit 0
for efi in /boot/efi/EFI /efi/EFI /boot/EFI; do
  [ ! -e $efi/BOOT/BOOTX64.EFI ] || exit 0
  for loader in $efi/*/shimx64.efi $efi/*/grubx64.efi $efi/*/systemd-bootx64.efi; do
    [ -e "$loader" ] || continue
    mkdir -p $efi/BOOT
    for file in "\${loader%/*}"/grubx64.efi "\${loader%/*}"/grub.cfg; do [ ! -e "$file" ] || cp "$file" $efi/BOOT; done
    cp "$loader" $efi/BOOT/BOOTX64.EFI
    exit
  done
done`;

/** A name such as ens192 comes from the NIC's slot, and the guest's network settings may go by it. */
const KEEP_NIC_NAMES = `${PATH}
for nic in /sys/class/net/en[ops]*; do
  [ -e "$nic/device" ] || continue
  mac=$(ethtool -P "\${nic##*/}" 2>/dev/null | grep -Eo '([0-9a-f]{2}:){5}[0-9a-f]{2}') || mac=$(cat "$nic/address")
  mkdir -p /etc/systemd/network
  printf '[Match]\\nMACAddress=%s\\nDriver=virtio_net\\n\\n[Link]\\nName=%s\\n' "$mac" "\${nic##*/}" \\
    >"/etc/systemd/network/71-keelson-moved-\${nic##*/}.link"
done`;

/** Where cloud-init may look only at VMware, it would find nothing on KVM, and run a first boot with new host keys. */
const ALLOW_SEED = `${PATH}
[ -d /etc/cloud/cloud.cfg.d ] || exit 0
echo 'datasource_list: [NoCloud, VMware, None]' >/etc/cloud/cloud.cfg.d/zz-keelson-moved.cfg`;

/** An adopted guest gets no seed. This file tells cloud-init to trust what it knows. */
const KEEP_INSTANCE = `${PATH}
[ ! -d /var/lib/cloud/instance ] || touch /var/lib/cloud/instance/manual-clean`;

/** By what each does, in order. */
export function preparationsForKvm(adopted: boolean): Readonly<Record<string, string>> {
  return {
    "name its file systems by UUID": NAME_FILE_SYSTEMS,
    "add virtio to its initramfs": ADD_DRIVERS,
    "give it a default EFI loader": ADD_FALLBACK_LOADER,
    "keep its NICs' names": KEEP_NIC_NAMES,
    "keep cloud-init from a second first boot": adopted ? KEEP_INSTANCE : ALLOW_SEED,
  };
}
