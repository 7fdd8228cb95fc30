package org.pawl.orchestrator.model;

import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.List;
import javax.annotation.Nullable;
import org.immutables.value.Value;

/** A replicated TCP proxy that an operator asked for. */
@Value.Immutable
@JsonDeserialize(as = ImmutablePair.class)
@JsonPropertyOrder({"name", "id", "slot", "ingress", "egress"})
public interface Pair extends Service {
    int NODES = 2;
    int MAX_THREADS = 16;

    /** The virtual IPv4 address, with the prefix length. */
    String address();

    @Nullable
    String gateway();

    /** The TCP port that it serves. */
    int port();

    /** {@code ADDRESS:PORT}. */
    String backend();

    @Value.Default
    default int mtu() {
        return 1500;
    }

    @Value.Default
    default int threads() {
        return 1;
    }

    /** Milliseconds of silence after which one node takes the other for dead. */
    @Value.Default
    default int timeout() {
        return 80;
    }

    /** The hosts to prefer, best first. */
    List<String> hosts();

    @Override
    default String label() {
        return "pair '" + name() + "'";
    }
}
