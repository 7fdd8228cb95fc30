#include "lib/net/device_name.hh"

#include <gtest/gtest.h>

namespace pawl {
namespace {

using Kind = DeviceName::Kind;

TEST(DeviceName, IsALinuxInterfaceWithoutAKnownPrefix) {
    for (const char* name : {"eth0", "eth0:1", "a+b", "dpdk", "memif0"}) {
        const DeviceName device = DeviceName::parse(name);
        EXPECT_TRUE(device.is_kernel());
        EXPECT_EQ(device.interface(), name);
        EXPECT_EQ(device.to_string(), name);
    }
}

TEST(DeviceName, TellsDpdksTargetsApart) {
    EXPECT_EQ(DeviceName::parse("dpdk:12").port_number(), 12U);
    EXPECT_TRUE(DeviceName::parse("dpdk:0000:03:00.0+queues=2").is_pci_address());
    const DeviceName tap = DeviceName::parse("dpdk:net_tap0");
    EXPECT_FALSE(tap.port_number() || tap.is_pci_address());
    EXPECT_EQ(tap.interface(), "");
    EXPECT_EQ(DeviceName::parse("af_xdp:eth0+nap=0").interface(), "eth0");
}

TEST(DeviceName, KeepsItsOwnOptionsFromTheDriver) {
    const DeviceName device =
        DeviceName::parse("memif:/a+role=server+mtu=1628+coalesce=false+id=3");
    EXPECT_EQ(device.kind, Kind::memif);
    EXPECT_EQ(device.to_string(), "memif:/a");
    EXPECT_EQ(device.options.mtu, 1628U);
    EXPECT_EQ(device.options.coalesce, false);
    EXPECT_EQ(device.options.for_driver, ",role=server,id=3");
    EXPECT_EQ(device.driver_option("role"), "server");
    EXPECT_EQ(device.driver_option("ole"), std::nullopt);
}

TEST(DeviceName, RefusesWhatItCannotMean) {
    for (const char* name :
         {"dpdk:", "dpdk:+queues=1", "dpdk:0+", "dpdk:0+queues", "dpdk:0+=1", "dpdk:0+queues=-1",
          "dpdk:0+queues=2x", "dpdk:0+queues=4294967297", "dpdk:0+coalesce=yes", "dpdk:0+qeues=2",
          "af_xdp:a,iface=b", "af_xdp:a+iface=b", "af_packet:a+mtu=1500", "memif:a b"}) {
        EXPECT_THROW(DeviceName::parse(name), std::runtime_error) << name;
    }
}

}  // namespace
}  // namespace pawl
