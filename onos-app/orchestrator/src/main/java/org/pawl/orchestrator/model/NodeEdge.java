package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.List;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** One end of a chain, as the node there sees it: a VLAN on its host's link. */
@Value.Immutable
@JsonDeserialize(as = ImmutableNodeEdge.class)
public interface NodeEdge {
    int vlan();

    /** Null, as are the next two, for a bump in the wire. */
    @Nullable
    String address();

    @Nullable
    String mac();

    @Nullable
    String gateway();

    /** Further prefixes that it answers ARP for. */
    List<String> proxy();
}
