package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import org.immutables.value.Value;

/** One process that an agent started. */
@Value.Immutable
@JsonDeserialize(as = ImmutableMember.class)
public interface Member {
    String id();

    Host host();

    /** Where it answers the control protocol. */
    String control();

    /** Tells it from a later process at the same address. */
    String incarnation();

    NodeSpec spec();

    default int position() {
        return spec().position();
    }
}
