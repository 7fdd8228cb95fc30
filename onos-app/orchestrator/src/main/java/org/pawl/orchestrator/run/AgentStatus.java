package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** An agent's answer to {@code status}. A missing node reads as an agent that has nothing. */
public final class AgentStatus {
    private final JsonNode answer;

    public AgentStatus(JsonNode answer) {
        this.answer = answer;
    }

    /** The middlebox types that it has. */
    public List<String> types() {
        List<String> types = new ArrayList<>();
        answer.path("types").forEach(type -> types.add(type.asText()));
        return types;
    }

    /** Its host's address on sync links, if it can run pairs. */
    public Optional<String> syncAddress() {
        return Optional.ofNullable(answer.path("sync").textValue());
    }

    /** The id of each node that it runs, with that of the node's service. */
    public Map<String, String> nodes() {
        Map<String, String> nodes = new LinkedHashMap<>();
        answer.path("nodes")
                .forEach(node -> nodes.put(node.path("id").asText(), node.path("chain").asText()));
        return nodes;
    }
}
