// The elements that no pipeline in conf/ has, and the settings that add handlers. It is only
// checked, and never runs.
require(package "pawl");

ha :: HATCP(DEV eth0, VIP 10.77.0.100/24);
TCPBulk(ha, PORT 5001);
AccelListener(accel, PORT 5001);
accel :: AccelTCP(ha);
PawlFromDevice(memif:@in) -> ha -> PawlToDevice(memif:@out);
Idle -> vlan :: PawlVLAN(7) -> [1] vlan [1] -> Discard;
Idle -> FTCCounter -> Discard;
Idle => [0, 1] FTCBalancer(10.77.0.100:80, 10.79.0.20:80) [0, 1] => Discard, Discard;
FTCIPRewriterPatterns(public 192.0.2.1 - - -);

AddressInfo(lan 10.0.0.1/24 02:00:00:00:00:01);
ControlSocket(TCP, 7777);
ControlSocket(UNIX, control);
DriverManager(stop);
StaticThreadSched(ha 0);
DPDKInfo(8192);
FromDPDKDevice(0) -> ToDPDKDevice(0);
FromHost(tap0) -> ToHost(tap0);
FromDevice(eth1) -> ARPResponder(lan) -> Queue -> ToDevice(eth1);
FromDump(in.pcap) -> Classifier(-) -> Strip(14) -> CheckIPHeader(DETAILS true) -> IPClassifier(-)
    -> IPFilter(allow all) -> GetIPAddress(16) -> StaticIPLookup(0.0.0.0/0 0) -> DecIPTTL
    -> IPPrint -> ICMPError(lan, unreachable) -> arp :: ARPQuerier(lan) -> Queue -> Discard;
Idle -> [1] arp;
InfiniteSource -> Paint(0) -> PaintSwitch -> Tee -> Null -> Print -> Counter -> Unstrip(14)
    -> EtherEncap(0x0800, lan, lan) -> Queue -> Unqueue -> Queue -> ToDump(out.pcap);
