package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The way to agents and nodes. */
public interface Peers {
    /** The name that an agent answers to, where a node has its chain's id. */
    String AGENT = "pawl-agent";

    /** Makes one request. The answer fails with a Refusal. */
    CompletableFuture<JsonNode> call(String address, String name, String request);

    /**
     * Starts heartbeats. When they stop being answered, the calls to that address fail.
     *
     * @param onChange called from any thread when the peer's life or its status changes
     */
    Watch watch(String address, String name, Runnable onChange);

    /** Heartbeats to one peer. */
    interface Watch extends AutoCloseable {
        /** Empty until the first heartbeat has been answered or missed. */
        Optional<Pulse> pulse();

        @Override
        void close();
    }
}
