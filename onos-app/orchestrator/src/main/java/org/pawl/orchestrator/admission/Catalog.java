package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.HostHealth;
import org.pawl.orchestrator.model.ImmutableMiddlebox;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.run.AgentStatus;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Refusal;

/** What the agents say of themselves and of their middlebox types, for one request. */
public final class Catalog {
    private static final long PATIENCE_MS = 2000;

    // The leader's view may be out of date, so a host that it finds silent gets a short chance.
    private static final long LAST_CHANCE_MS = 300;
    private static final int WIDEST_CLAIM = 24;

    private final Peers peers;
    private final Map<Host, AgentStatus> statuses = new LinkedHashMap<>();
    private String failure = "no host is registered";

    /** Asks the hosts' agents, and waits for those that answer. */
    public Catalog(Peers peers, List<Host> hosts, List<HostHealth> health) {
        this.peers = peers;
        Map<Host, CompletableFuture<JsonNode>> answers = new LinkedHashMap<>();
        for (Host host : hosts) {
            boolean isSilent = health.stream()
                    .anyMatch(seen -> seen.name().equals(host.name()) && !seen.agentAnswers());
            long patience = isSilent ? LAST_CHANCE_MS : PATIENCE_MS;
            answers.put(host, ask(host, "status").copy()
                    .completeOnTimeout(MissingNode.getInstance(), patience, TimeUnit.MILLISECONDS));
        }
        answers.forEach((host, answer) ->
                await(host, answer).ifPresent(it -> statuses.put(host, new AgentStatus(it))));
    }

    /** Every type that some agent has, by name. */
    public Map<String, JsonNode> types() {
        Map<String, JsonNode> types = new TreeMap<>();
        for (Host host : statuses.keySet()) {
            if (!types.keySet().containsAll(statuses.get(host).types())) {
                await(host, ask(host, "types")).ifPresent(answer -> answer.path("types").fields()
                        .forEachRemaining(
                                type -> types.putIfAbsent(type.getKey(), type.getValue())));
            }
        }
        return types;
    }

    boolean answers(Host host) {
        return statuses.containsKey(host);
    }

    /** False only if its agent says so. */
    boolean mayRun(Host host, String type) {
        return !answers(host) || statuses.get(host).types().contains(type);
    }

    /** False only if its agent says so. */
    boolean mayRunPairs(Host host) {
        return !answers(host) || statuses.get(host).syncAddress().isPresent();
    }

    boolean runsNodes(Host host) {
        return answers(host) && !statuses.get(host).nodes().isEmpty();
    }

    /** Has an agent check the settings, and returns the middlebox with its claims. */
    ImmutableMiddlebox check(String field, Middlebox middlebox) {
        String type = middlebox.type();
        List<Host> able = statuses.keySet().stream().filter(host -> mayRun(host, type))
                .collect(Collectors.toList());
        if (able.isEmpty() && !statuses.isEmpty()) {
            throw Rejection.invalid(field + ".type is the unknown middlebox type "
                    + Rejection.quote(type) + ": the agents have " + statuses.values().stream()
                            .flatMap(status -> status.types().stream()).distinct().sorted()
                            .collect(Collectors.joining(", ")));
        }
        String request =
                "check " + Json.text(Map.of("type", type, "settings", middlebox.settings()));
        for (Host host : able) {
            try {
                JsonNode answer = Refusal.await(ask(host, request));
                return ImmutableMiddlebox.copyOf(middlebox)
                        .withInsideClaims(claims(field, answer.path("insideClaims")))
                        .withOutsideClaims(claims(field, answer.path("outsideClaims")));
            } catch (Refusal refusal) {
                if (Set.of("type", "settings").contains(refusal.code())) {
                    throw Rejection.invalid(field + "." + refusal.code() + " (" + type + "): "
                            + refusal.getMessage());
                }
                failure = host.name() + ": " + refusal.getMessage();
            }
        }
        throw Rejection.unavailable("no agent could check " + field + " (" + failure + ")");
    }

    // Each address becomes a flow rule.
    private static List<String> claims(String field, JsonNode answer) {
        List<String> claims = new ArrayList<>();
        for (JsonNode claim : answer) {
            Prefix prefix = Prefix.parse(claim.asText());
            if (prefix.length() < WIDEST_CLAIM) {
                throw Rejection.invalid(field + " answers for " + prefix + ", which is wider than /"
                        + WIDEST_CLAIM);
            }
            claims.add(prefix.network().toString());
        }
        return claims;
    }

    private CompletableFuture<JsonNode> ask(Host host, String request) {
        return peers.call(host.agent(), Peers.AGENT, request);
    }

    private Optional<JsonNode> await(Host host, CompletableFuture<JsonNode> pending) {
        String cause = "it does not answer";
        try {
            JsonNode answer = Refusal.await(pending);
            if (!answer.isMissingNode()) {
                return Optional.of(answer);
            }
        } catch (Refusal refusal) {
            cause = refusal.getMessage();
        }
        failure = host.name() + ": " + cause;
        return Optional.empty();
    }
}
