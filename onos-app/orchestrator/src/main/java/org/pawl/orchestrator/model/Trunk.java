package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import org.immutables.value.Value;

/** A link between two switches, which works both ways. */
@Value.Immutable
@JsonDeserialize(as = ImmutableTrunk.class)
public interface Trunk {
    @Value.Parameter
    Port one();

    @Value.Parameter
    Port other();
}
