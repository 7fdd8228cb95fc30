package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** A routed chain's interface at one end. */
@Value.Immutable
@JsonDeserialize(as = ImmutableEdge.class)
public interface Edge {
    /** The chain's own IPv4 address, with the prefix length. */
    String address();

    /** The default route's next hop. */
    @Nullable
    String gateway();
}
