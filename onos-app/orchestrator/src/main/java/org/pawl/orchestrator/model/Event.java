package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.List;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** Something that happened to a chain. */
@Value.Immutable
@JsonDeserialize(as = ImmutableEvent.class)
public interface Event {
    /** Rises by one with each event. */
    @Value.Default
    default long number() {
        return 0;
    }

    /** ISO 8601, in UTC. */
    String time();

    /** The chain's name. */
    String chain();

    /** deployed, recovered, replaced, deleted, or the state that the chain fell into. */
    String kind();

    String message();

    List<Move> moves();

    /** Positions whose middleboxes' state was lost. */
    List<Integer> lost();

    @Nullable
    Integer attempts();

    @Nullable
    Timing milliseconds();
}
