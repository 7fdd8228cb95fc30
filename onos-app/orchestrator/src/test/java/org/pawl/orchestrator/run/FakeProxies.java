package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.Rule;

/**
 * Agents, pairs' nodes and switches in memory. A node's connections are a token. It can copy that
 * only from a primary that has been told of it, and otherwise it serves alone with a new one.
 */
final class FakeProxies implements Peers, Fabric {
    private static final class Node {
        private String host;
        private String pair;
        private String sync;
        private String peer;
        private boolean isPrimary;
        private boolean tookOver;
        private int token;
    }

    private final Map<String, Node> nodes = new TreeMap<>();
    private final Set<String> off = new HashSet<>();
    private final Set<String> agentsDown = new HashSet<>();
    private final Set<String> unableToStart = new HashSet<>();
    private final Map<String, List<Set<Rule>>> rules = new HashMap<>();
    private final List<String> history = new ArrayList<>();
    private int lastToken;

    synchronized void powerOff(String... hosts) {
        off.addAll(List.of(hosts));
        List.of(hosts).forEach(this::killProcess);
    }

    synchronized void powerOn(String host) {
        off.remove(host);
    }

    synchronized void killProcess(String host) {
        nodes.values().removeIf(node -> node.host.equals(host));
        nodes.values().stream().filter(node -> !node.isPrimary && peerOf(node).isEmpty())
                .forEach(node -> {
                    node.isPrimary = true;
                    node.tookOver = true;
                });
    }

    synchronized void killAgent(String host) {
        agentsDown.add(host);
    }

    synchronized void failStarts(String host) {
        unableToStart.add(host);
    }

    /** By host. */
    synchronized Map<String, Integer> tokens() {
        return nodes.values().stream()
                .collect(Collectors.toMap(node -> node.host, node -> node.token));
    }

    synchronized Set<Port> steeredPorts() {
        return rules.values().stream().flatMap(List::stream).flatMap(Set::stream).map(Rule::in)
                .collect(Collectors.toSet());
    }

    synchronized List<String> takeHistory() {
        List<String> steps = List.copyOf(history);
        history.clear();
        return steps;
    }

    @Override
    public synchronized CompletableFuture<JsonNode> call(String address, String name, String text) {
        try {
            return CompletableFuture.completedFuture(
                    Json.tree(answer(address.split(":")[0], text.split(" "))));
        } catch (Refusal | IOException refusal) {
            return CompletableFuture.failedFuture(refusal);
        }
    }

    @Override
    public Watch watch(String address, String name, Runnable onChange) {
        return new Watch() {
            @Override
            public Optional<Pulse> pulse() {
                JsonNode status = call(address, name, "status")
                        .exceptionally(silence -> MissingNode.getInstance()).join();
                return Optional.of(ImmutablePulse.of(!status.isMissingNode(), status, 0));
            }

            @Override
            public void close() {
                // It has no thread to end.
            }
        };
    }

    @Override
    public synchronized boolean isDown(Port port) {
        return off.contains("h" + (port.number() - 10));
    }

    @Override
    public synchronized boolean steer(String id, List<Set<Rule>> stages) {
        if (!stages.equals(rules.put(id, stages)) && !stages.isEmpty()) {
            history.add("steer");
        }
        return true;
    }

    @Override
    public synchronized void keepOnly(Set<String> ids) {
        rules.keySet().retainAll(ids);
    }

    private Map<String, Object> answer(String host, String[] words) throws IOException {
        if (off.contains(host) || agentsDown.contains(host)) {
            throw new Refusal(Refusal.UNREACHABLE, host + " does not answer");
        }
        if (words[0].equals("status")) {
            return Map.of("sync", host, "nodes", nodes.entrySet().stream()
                    .filter(entry -> entry.getValue().host.equals(host))
                    .map(entry -> Map.of("id", entry.getKey(), "chain", entry.getValue().pair))
                    .collect(Collectors.toList()));
        }
        if (words[0].equals("inspect")) {
            return inspect(nodes.get(words[1]));
        }
        history.add(words[0] + " " + host);
        if (words[0].equals("start-proxy")) {
            nodes.put(words[1], start(host, Json.parse(words[2])));
        } else if (words[0].equals("peer")) {
            nodes.get(words[1]).peer = words[2];
        } else {
            nodes.remove(words[1]);
        }
        return Map.of();
    }

    private Node start(String host, JsonNode spec) {
        if (unableToStart.contains(host)) {
            throw new Refusal("driver", "the port is taken");
        }
        Node node = new Node();
        node.host = host;
        node.pair = spec.path("pair").asText();
        node.sync = spec.path("sync").asText();
        node.peer = spec.path("peer").asText();
        node.isPrimary = peerOf(node).isEmpty();
        node.token = peerOf(node).map(primary -> primary.token).orElseGet(() -> ++lastToken);
        return node;
    }

    private Map<String, Object> inspect(Node node) {
        if (node == null) {
            throw new Refusal("gone", "no node has that ID");
        }
        boolean hasPeer = peerOf(node).isPresent();
        return Map.of("role", node.isPrimary ? "primary" : "replica", "protected", hasPeer,
                "hearsPeer", hasPeer, "tookOver", node.tookOver, "epoch", 1,
                "peers", List.of(node.peer));
    }

    private Optional<Node> peerOf(Node node) {
        return nodes.values().stream()
                .filter(other -> other.sync.equals(node.peer) && other.peer.equals(node.sync))
                .findAny();
    }
}
