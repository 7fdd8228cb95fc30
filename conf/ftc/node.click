// The plumbing of a chain's node. ch-rec.click shows how it is used.

require(package "pawl");

// The link to the other nodes. Connect it both ways to the FTCNode.
elementclass FTCRing { $dev |
    from :: PawlFromDevice($dev) -> spread :: FTCSpread -> output;
    input -> to :: PawlToDevice($dev);
}

// One end of the chain, inside or outside. It has no ports. Further keywords are FTCGateway's.
elementclass FTCSide { $node, $side, $dev, __REST__ $keywords |
    gateway :: FTCGateway($node, $side, $keywords);

    from :: PawlFromDevice($dev, CLAIM gateway) -> spread :: FTCSpread
        -> gateway -> edge :: FTCEdge($node, $side)
        -> [1] gateway [1] -> to :: PawlToDevice($dev);
}
