terraform {
  required_providers {
    libvirt = { source = "dmacvicar/libvirt", version = "0.8.3" }
  }
}

variable "uri" { type = string }

provider "libvirt" { uri = var.uri }

resource "libvirt_pool" "lab" {
  name = "lab"
  type = "dir"
  target { path = "/srv/terraform" }
}

resource "libvirt_network" "back" {
  name      = "back"
  mode      = "none"
  autostart = true
}

resource "libvirt_volume" "base" {
  name = "base.qcow2"
  pool = libvirt_pool.lab.name
  size = 100000256
}

resource "libvirt_volume" "spare" {
  name = "spare.qcow2"
  pool = libvirt_pool.lab.name
  size = 16777216
}

resource "libvirt_volume" "root" {
  count          = 2
  name           = "node-${count.index}.qcow2"
  pool           = libvirt_pool.lab.name
  base_volume_id = libvirt_volume.base.id
}

resource "libvirt_volume" "data" {
  count  = 2
  name   = "node-${count.index}-data.raw"
  pool   = libvirt_pool.lab.name
  format = "raw"
  size   = 33554432
}

resource "libvirt_cloudinit_disk" "seed" {
  name      = "seed.iso"
  pool      = libvirt_pool.lab.name
  user_data = "#cloud-config\npassword: not-to-be-seen\n"
}

resource "libvirt_domain" "node" {
  count     = 2
  name      = "node_${count.index}"
  type      = "qemu"
  memory    = 64
  running   = count.index == 0
  autostart = count.index == 0
  cloudinit = libvirt_cloudinit_disk.seed.id
  disk { volume_id = libvirt_volume.root[count.index].id }
  disk { volume_id = libvirt_volume.data[count.index].id }
  network_interface { bridge = "br0" }
  network_interface { network_id = libvirt_network.back.id }
  graphics { type = "vnc" }
}

module "site" {
  source   = "./guest"
  for_each = toset(["eu west"])
  pool     = libvirt_pool.lab.name
}
