terraform {
  required_providers {
    libvirt = { source = "dmacvicar/libvirt" }
  }
}

variable "pool" { type = string }

locals {
  # A key that the shell, and Terraform's own language, would each read wrongly unless it is quoted.
  guests = { "it's \"$${a}\" \\ b" = "Edge Proxy" }
}

resource "libvirt_volume" "root" {
  for_each = local.guests
  name     = "edge.qcow2"
  pool     = var.pool
  size     = 67108864
}

resource "libvirt_domain" "guest" {
  for_each = local.guests
  name     = each.value
  type     = "qemu"
  memory   = 64
  vcpu     = 2
  running  = false
  disk { volume_id = libvirt_volume.root[each.key].id }
  graphics { type = "vnc" }
}
