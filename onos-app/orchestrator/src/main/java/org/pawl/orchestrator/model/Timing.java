package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import org.immutables.value.Value;

/** The phases of a recovery, in milliseconds. They follow one another. */
@Value.Immutable
@JsonDeserialize(as = ImmutableTiming.class)
public interface Timing {
    /** From the failed node's last answer to the decision. Zero if nothing failed. */
    double detection();

    /** Starting the new nodes and checking the plan, and any attempts that failed. */
    double initialization();

    /** Fencing and fetching. */
    double state();

    /** Changing the switches' rules, and resuming. */
    double rerouting();
}
