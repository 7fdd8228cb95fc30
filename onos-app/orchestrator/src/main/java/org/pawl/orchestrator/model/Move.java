package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** A position that got a new node. */
@Value.Immutable
@JsonDeserialize(as = ImmutableMove.class)
public interface Move {
    int position();

    /** A host's name. Null at the first start. */
    @Nullable
    @SuppressWarnings("immutables:from")
    String from();

    String to();
}
