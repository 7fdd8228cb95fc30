package org.pawl.orchestrator.model;

import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.List;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** A chain of middleboxes that an operator asked for. */
@Value.Immutable
@JsonDeserialize(as = ImmutableChain.class)
@JsonPropertyOrder({"name", "id", "slot", "failures", "mtu", "ingress", "egress"})
public interface Chain extends Service {
    int failures();

    @Value.Default
    default int mtu() {
        return 1500;
    }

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

    @Override
    default String label() {
        return "chain '" + name() + "'";
    }

    /** How many nodes its ring has. */
    default int ringSize() {
        return Math.max(middleboxes().size(), failures() + 1);
    }
}
