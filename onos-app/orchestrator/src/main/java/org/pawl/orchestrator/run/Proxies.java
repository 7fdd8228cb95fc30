package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.PairNode;
import org.pawl.orchestrator.model.ProxySpec;
import org.pawl.orchestrator.model.Role;
import org.pawl.orchestrator.plan.ImmutableSighting;

/** Pairs' nodes, which are reached through their agents. Each answer fails with a Refusal. */
public final class Proxies {
    private static final String GONE = "gone";

    private final Peers peers;

    public Proxies(Peers peers) {
        this.peers = peers;
    }

    /** This one never fails: a node that cannot be asked is silent. */
    public CompletableFuture<ImmutableSighting> inspect(PairNode node) {
        return ask(node, "inspect", "").handle((answer, failure) -> {
            if (failure == null) {
                return read(node, answer);
            }
            Throwable cause = failure instanceof Refusal ? failure : failure.getCause();
            boolean isGone = cause instanceof Refusal && GONE.equals(((Refusal) cause).code());
            return mute(node, isGone ? Role.DEAD : Role.SILENT);
        });
    }

    /** Ends when the node has handed over to its replica. */
    public CompletableFuture<JsonNode> switchOver(PairNode primary) {
        return ask(primary, "switchover", "");
    }

    CompletableFuture<JsonNode> start(PairNode node, ProxySpec spec) {
        return ask(node, "start-proxy", Json.text(spec));
    }

    CompletableFuture<JsonNode> introduce(PairNode node, PairNode peer) {
        return ask(node, "peer", peer.sync());
    }

    static ImmutableSighting mute(PairNode node, Role role) {
        return ImmutableSighting.builder().node(node).role(role).build();
    }

    private static ImmutableSighting read(PairNode node, JsonNode answer) {
        ImmutableSighting.Builder sighting = ImmutableSighting.builder().node(node)
                .role(Arrays.stream(Role.values())
                        .filter(role -> role.toString().equals(answer.path("role").asText()))
                        .findAny().orElse(Role.JOINING))
                .inSync(answer.path("protected").asBoolean())
                .hearsPeer(answer.path("hearsPeer").asBoolean())
                .tookOver(answer.path("tookOver").asBoolean())
                .epoch(answer.path("epoch").asLong());
        answer.path("peers").forEach(peer -> sighting.addPeers(peer.asText()));
        return sighting.build();
    }

    private CompletableFuture<JsonNode> ask(PairNode node, String verb, String argument) {
        return peers.call(node.host().agent(), Peers.AGENT,
                String.join(" ", verb, node.id(), argument).strip());
    }
}
