package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.List;
import org.immutables.value.Value;

/** A host as the leader last saw it. */
@Value.Immutable
@JsonDeserialize(as = ImmutableHostHealth.class)
public interface HostHealth {
    String name();

    boolean agentAnswers();

    boolean linkUp();

    /** The middlebox types that its agent has. */
    List<String> types();
}
