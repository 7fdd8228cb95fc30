#pragma once
// Click's assignments within the annotation area. Some overlap.

#include <click/packet.hh>

#define DST_IP_ANNO_OFFSET 0
#define DST_IP_ANNO_SIZE 4

#define PAINT_ANNO_OFFSET 16
#define PAINT_ANNO_SIZE 1
#define PAINT_ANNO(packet) (packet)->anno_u8(16)
#define SET_PAINT_ANNO(packet, value) (packet)->set_anno_u8(16, value)

#define ICMP_PARAMPROB_ANNO_OFFSET 17
#define ICMP_PARAMPROB_ANNO_SIZE 1
#define ICMP_PARAMPROB_ANNO(packet) (packet)->anno_u8(17)
#define SET_ICMP_PARAMPROB_ANNO(packet, value) (packet)->set_anno_u8(17, value)

#define FIX_IP_SRC_ANNO_OFFSET 19
#define FIX_IP_SRC_ANNO_SIZE 1
#define FIX_IP_SRC_ANNO(packet) (packet)->anno_u8(19)
#define SET_FIX_IP_SRC_ANNO(packet, value) (packet)->set_anno_u8(19, value)

#define VLAN_TCI_ANNO_OFFSET 20
#define VLAN_TCI_ANNO_SIZE 2
#define VLAN_TCI_ANNO(packet) (packet)->anno_u16(20)
#define SET_VLAN_TCI_ANNO(packet, value) (packet)->set_anno_u16(20, value)

#define AGGREGATE_ANNO_OFFSET 20
#define AGGREGATE_ANNO_SIZE 4
#define AGGREGATE_ANNO(packet) (packet)->anno_u32(20)
#define SET_AGGREGATE_ANNO(packet, value) (packet)->set_anno_u32(20, value)

#define EXTRA_PACKETS_ANNO_OFFSET 24
#define EXTRA_PACKETS_ANNO_SIZE 4
#define EXTRA_PACKETS_ANNO(packet) (packet)->anno_u32(24)
#define SET_EXTRA_PACKETS_ANNO(packet, value) (packet)->set_anno_u32(24, value)

#define EXTRA_LENGTH_ANNO_OFFSET 28
#define EXTRA_LENGTH_ANNO_SIZE 4
#define EXTRA_LENGTH_ANNO(packet) (packet)->anno_u32(28)
#define SET_EXTRA_LENGTH_ANNO(packet, value) (packet)->set_anno_u32(28, value)
