package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import org.immutables.value.Value;

/** A machine with an agent, and one link to a switch. */
@Value.Immutable
@JsonDeserialize(as = ImmutableHost.class)
public interface Host {
    String name();

    /** Where its agent listens: {@code ADDRESS:PORT}. */
    String agent();

    Port port();
}
