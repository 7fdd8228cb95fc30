package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.util.List;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** One position of a chain. */
@Value.Immutable
@JsonDeserialize(as = ImmutableMiddlebox.class)
public interface Middlebox {
    /** The name of a template that the agents have. */
    String type();

    @Value.Default
    default JsonNode settings() {
        return JsonNodeFactory.instance.objectNode();
    }

    @Value.Default
    default int threads() {
        return 1;
    }

    /** The host to prefer when it is next placed. */
    @Nullable
    String host();

    /** Raised to have it replaced on purpose. */
    @Value.Default
    default int generation() {
        return 0;
    }

    /** Prefixes that it answers for on the inside, as an agent derived them from the settings. */
    List<String> insideClaims();

    List<String> outsideClaims();
}
