package org.pawl.orchestrator.run;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.NodeSpec;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.Rule;

/**
 * Agents, nodes and switches in memory. A node's state is a token for each middlebox, which only a
 * transfer from a live holder can copy, so a test can tell state that survived from a fresh start.
 */
final class FakeSite implements Peers, Fabric {
    private static final class Node {
        private String id;
        private String host;
        private NodeSpec spec;
        private String phase = "spare";
        private long epoch;
        private final Map<Integer, Integer> tokens = new TreeMap<>();
    }

    private final Map<String, Node> nodes = new TreeMap<>();
    private final Set<String> hostsOff = new HashSet<>();
    private final Set<String> hostsPaused = new HashSet<>();
    private final Map<String, List<Set<Rule>>> rules = new HashMap<>();
    private final List<String> history = new ArrayList<>();
    private final Set<Runnable> listeners = ConcurrentHashMap.newKeySet();
    private BiConsumer<String, String> trap = (verb, host) -> { };
    private int lastToken;

    synchronized void powerOff(String host) {
        hostsOff.add(host);
        nodes.values().removeIf(node -> node.host.equals(host));
        changed();
    }

    synchronized void setPaused(String host, boolean paused) {
        hostsPaused.removeIf(host::equals);
        if (paused) {
            hostsPaused.add(host);
        }
        changed();
    }

    /** Runs {@code fault} once, with the host that is about to get the next such request. */
    synchronized void before(String verb, Consumer<String> fault) {
        trap = (asked, host) -> {
            if (asked.equals(verb)) {
                trap = (later, other) -> { };
                fault.accept(host);
            }
        };
    }

    /** Each middlebox's tokens on the running nodes. */
    synchronized Map<Integer, List<Integer>> state() {
        Map<Integer, List<Integer>> all = new TreeMap<>();
        nodes.values().stream().filter(node -> node.phase.equals("running")).forEach(node ->
                node.tokens.forEach((group, token) ->
                        all.computeIfAbsent(group, none -> new ArrayList<>()).add(token)));
        return all;
    }

    synchronized int processes() {
        return nodes.size();
    }

    synchronized Set<Port> steeredPorts() {
        return rules.values().stream().flatMap(List::stream).flatMap(Set::stream).map(Rule::in)
                .collect(Collectors.toSet());
    }

    /** The steps since the last call, with no repeats in a row. */
    synchronized List<String> takeHistory() {
        List<String> steps = List.copyOf(history);
        history.clear();
        return steps;
    }

    @Override
    public synchronized CompletableFuture<JsonNode> call(String address, String name, String text) {
        try {
            List<String> words = List.of(text.split(" "));
            trap.accept(words.get(0), address.split(":")[0]);
            JsonNode answer = answer(address, name, words);
            if (!Set.of("status", "stop").contains(words.get(0))) {
                note(words.get(0));
            }
            if (!words.get(0).equals("status")) {
                changed();
            }
            return CompletableFuture.completedFuture(answer);
        } catch (Refusal | IOException refusal) {
            return CompletableFuture.failedFuture(refusal);
        }
    }

    @Override
    public Watch watch(String address, String name, Runnable onChange) {
        Runnable listener = () -> onChange.run();
        listeners.add(listener);
        return new Watch() {
            @Override
            public Optional<Pulse> pulse() {
                long now = System.nanoTime();
                return Optional.of(heartbeat(address, name, now));
            }

            @Override
            public void close() {
                listeners.remove(listener);
            }
        };
    }

    @Override
    public synchronized boolean isDown(Port port) {
        return hostsOff.contains("h" + (port.number() - 10));
    }

    @Override
    public synchronized boolean steer(String chainId, List<Set<Rule>> stages) {
        if (!stages.equals(rules.put(chainId, stages)) && !stages.isEmpty()) {
            note("steer");
        }
        return true;
    }

    @Override
    public synchronized void keepOnly(Set<String> chainIds) {
        rules.keySet().retainAll(chainIds);
    }

    private synchronized Pulse heartbeat(String address, String name, long now) {
        try {
            return ImmutablePulse.of(true, answer(address, name, List.of("status")), now);
        } catch (Refusal | IOException silence) {
            return ImmutablePulse.of(false, MissingNode.getInstance(), now);
        }
    }

    private JsonNode answer(String address, String name, List<String> words) throws IOException {
        String[] parts = address.split(":");
        if (hostsOff.contains(parts[0]) || hostsPaused.contains(parts[0])
                || !name.equals(AGENT) && !nodes.containsKey(parts[1])) {
            throw new Refusal(Refusal.UNREACHABLE, address + " does not answer");
        }
        return Json.tree(name.equals(AGENT) ? agent(parts[0], words)
                : node(nodes.get(parts[1]), words));
    }

    private Map<String, Object> agent(String host, List<String> words) throws IOException {
        if (words.get(0).equals("start")) {
            Node node = new Node();
            node.id = words.get(1);
            node.host = host;
            node.spec = Json.read(Json.parse(words.get(2)), NodeSpec.class);
            nodes.put(node.id, node);
            return Map.of("control", host + ":" + node.id);
        }
        if (words.get(0).equals("stop")) {
            nodes.remove(words.get(1));
        }
        return Map.of("types", List.of("monitor"), "nodes", nodes.values().stream()
                .filter(node -> node.host.equals(host))
                .map(node -> Map.of("id", node.id, "chain", node.spec.chain()))
                .collect(Collectors.toList()));
    }

    private Map<String, Object> node(Node node, List<String> words) {
        switch (words.get(0)) {
            case "status":
            case "check":
                break;
            case "fence":
                assertTrue(Long.parseLong(words.get(1)) > node.epoch);
                node.epoch = Long.parseLong(words.get(1));
                node.phase = "fenced";
                break;
            case "configure":
                advance(node, words, "fenced", "ready");
                return Map.of("lost", configure(node, words));
            case "retire":
                advance(node, words, "ready", "spare");
                node.tokens.clear();
                break;
            default:
                advance(node, words, "ready", "running");
        }
        return Map.of("phase", node.phase, "epoch", node.epoch, "whole", true, "report", node.id,
                "incarnation", node.id, "records", node.tokens);
    }

    private static void advance(Node node, List<String> words, String from, String to) {
        if (Long.parseLong(words.get(1)) != node.epoch || !node.phase.equals(from)) {
            throw new Refusal("phase", "it is " + node.phase);
        }
        node.phase = to;
    }

    private List<Integer> configure(Node node, List<String> words) {
        NodeSpec spec = node.spec;
        int size = Math.max(spec.middleboxes(), spec.failures() + 1);
        Map<Integer, Integer> held = new HashMap<>();
        words.stream().map(nodes::get).filter(Objects::nonNull)
                .forEach(source -> held.putAll(source.tokens));
        List<Integer> lost = new ArrayList<>();
        for (int group = 0; group < spec.middleboxes(); group++) {
            if (!held.containsKey(group)) {
                lost.add(group);
            }
        }
        if (!lost.isEmpty() && !words.get(2).equals("accept-loss")) {
            throw new Refusal("transfer", "every source failed");
        }
        for (int group = 0; group < spec.middleboxes(); group++) {
            if ((spec.position() - group + size) % size <= spec.failures()) {
                node.tokens.put(group, held.computeIfAbsent(group, none -> ++lastToken));
            }
        }
        return lost;
    }

    private void note(String step) {
        if (history.isEmpty() || !history.get(history.size() - 1).equals(step)) {
            history.add(step);
        }
    }

    private void changed() {
        listeners.forEach(Runnable::run);
    }
}
