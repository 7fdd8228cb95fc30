package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** Which forward packets enter a chain. What is null matches anything. */
@Value.Immutable
@JsonDeserialize(as = ImmutableSelector.class)
public interface Selector {
    /** An IPv4 prefix, with its length and no host bits. */
    @Nullable
    String source();

    @Nullable
    String destination();

    /** An IP protocol number. It is 6 or 17 if there is a port. */
    @Nullable
    Integer protocol();

    @Nullable
    Integer sourcePort();

    @Nullable
    Integer destinationPort();
}
