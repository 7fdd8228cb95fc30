package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.List;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** What an operator asked for. */
@Value.Immutable
@JsonDeserialize(as = ImmutableChain.class)
public interface Chain {
    int MAX_SLOTS = 1000;

    String name();

    /** Letters, digits and hyphens. It is new each time that a chain is created. */
    String id();

    /** Below MAX_SLOTS, and no other chain's. It picks the VLANs and the ring's addresses. */
    int slot();

    int failures();

    @Value.Default
    default int mtu() {
        return 1500;
    }

    Port ingress();

    Port egress();

    /** With neither this nor {@link #outside}, the chain is a bump in the wire. */
    @Nullable
    Edge inside();

    @Nullable
    Edge outside();

    @Nullable
    Selector selector();

    List<Middlebox> middleboxes();

    /** Raised to let the next recovery start lost middleboxes empty. */
    @Value.Default
    default int lossesAccepted() {
        return 0;
    }

    /** How many nodes its ring has. */
    default int ringSize() {
        return Math.max(middleboxes().size(), failures() + 1);
    }
}
