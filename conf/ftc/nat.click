// NATs for a chain, described in docs/nat.md. Input and output 0 lead from the inside to the
// outside, and 1 lead back. Keywords go to the FTCIPRewriter:
//
//     require(library nat.click);
//     region [0, 1] => SimpleNAT(192.0.2.1, FORWARD tcp 8080 10.0.0.5 80) [0, 1] => region;

// All but TCP and UDP, for a NAT whose rewriter is `rw`.
elementclass NATOthers { $address, $identifiers |
    sorter :: FTCNATSorter;
    ping :: FTCICMPPingRewriter(pattern $address $identifiers - - 0 1, drop, OUTSIDE 1,
                                TIMEOUT 60, MAPPING_CAPACITY 65536);
    errors :: FTCICMPRewriter(rw:0 ping:0);

    input [0, 1] => sorter;
    sorter [0, 1] => ping => [0, 1] output;
    sorter [2, 3] => [0, 1] errors [0, 1] => [0, 1] output;
    sorter [4, 5] => [0, 1] output;  // ARP
}

// Keeps a flow's own port if it can. The timeouts are those of RFC 5382 REQ-5.
elementclass SimpleNAT { $address, __REST__ $keywords |
    rw :: FTCIPRewriter(pattern $address 1024-65535 - - 0 1, drop, OUTSIDE 1, OTHERS 2,
                        TCP_TIMEOUT 7440, TCP_NODATA_TIMEOUT 240, $keywords);
    input [0, 1] => [0, 1] rw [0, 1] => [0, 1] output;
    rw [2, 3] => others :: NATOthers($address, 0-65535) => [0, 1] output;
}

// The same, with ports that an outsider cannot guess (RFC 6056).
elementclass MazuNAT { $address, __REST__ $keywords |
    rw :: FTCIPRewriter(pattern $address 1024-65535? - - 0 1, drop, OUTSIDE 1, OTHERS 2,
                        TCP_TIMEOUT 7440, TCP_NODATA_TIMEOUT 240, $keywords);
    input [0, 1] => [0, 1] rw [0, 1] => [0, 1] output;
    rw [2, 3] => others :: NATOthers($address, 0-65535?) => [0, 1] output;
}
