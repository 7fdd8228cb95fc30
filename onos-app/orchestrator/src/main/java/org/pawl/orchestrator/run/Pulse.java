package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import org.immutables.value.Value;

/** The result of the latest heartbeat. */
@Value.Immutable
public interface Pulse {
    @Value.Parameter
    boolean alive();

    /** The last answer to {@code status}, or a missing node. */
    @Value.Parameter
    JsonNode status();

    /** When that was asked for, or else when the watch began, as System.nanoTime(). */
    @Value.Parameter
    long askedAt();
}
