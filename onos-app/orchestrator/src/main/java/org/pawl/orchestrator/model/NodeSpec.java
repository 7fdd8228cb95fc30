package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** What an agent is asked to run. A node whose spec is out of date is replaced. */
@Value.Immutable
@JsonDeserialize(as = ImmutableNodeSpec.class)
public interface NodeSpec {
    /** The chain's id. */
    String chain();

    int position();

    int middleboxes();

    int failures();

    int mtu();

    /** Its address on the ring. */
    String ether();

    int threads();

    int generation();

    /** Null, as are the settings, for a node that only replicates. */
    @Nullable
    String type();

    @Nullable
    JsonNode settings();

    @Nullable
    NodeEdge inside();

    @Nullable
    NodeEdge outside();
}
