package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.node.MissingNode;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiPredicate;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableMember;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.NodeSpec;

/** The registered hosts' agents. Any thread may call. */
final class Agents implements AutoCloseable {
    private final Peers peers;
    private final Runnable onChange;
    private final Map<Host, Peers.Watch> watches = new ConcurrentHashMap<>();
    private final Set<String> stopping = ConcurrentHashMap.newKeySet();

    Agents(Peers peers, Runnable onChange) {
        this.peers = peers;
        this.onChange = onChange;
    }

    synchronized void watchOnly(Collection<Host> hosts) {
        for (Host host : Set.copyOf(watches.keySet())) {
            if (!hosts.contains(host)) {
                watches.remove(host).close();
            }
        }
        for (Host host : hosts) {
            watches.computeIfAbsent(host, it -> peers.watch(it.agent(), Peers.AGENT, onChange));
        }
    }

    boolean isKnown(Host host) {
        return pulse(host).isPresent();
    }

    boolean answers(Host host) {
        return pulse(host).filter(Pulse::alive).isPresent();
    }

    List<String> types(Host host) {
        return status(host).types();
    }

    int load(Host host) {
        return status(host).nodes().size();
    }

    Optional<String> syncAddress(Host host) {
        return status(host).syncAddress();
    }

    static String newId(String serviceId, int position) {
        return serviceId + "-" + position + "-"
                + Integer.toHexString(ThreadLocalRandom.current().nextInt());
    }

    /** Starts a node, and waits until it answers. */
    CompletableFuture<Member> start(Host host, NodeSpec spec) {
        String id = newId(spec.chain(), spec.position());
        return peers.call(host.agent(), Peers.AGENT, "start " + id + " " + Json.text(spec))
                .thenApply(answer -> answer.path("control").asText())
                .thenCompose(control -> peers.call(control, spec.chain(), "status")
                        .thenApply(status -> ImmutableMember.builder()
                                .id(id)
                                .host(host)
                                .control(control)
                                .incarnation(status.path("incarnation").asText())
                                .spec(spec)
                                .build()));
    }

    /** Has the agents stop the strays. The test takes a node's id and its service's. */
    void stop(BiPredicate<String, String> isStray) {
        for (Host host : watches.keySet()) {
            status(host).nodes().forEach((id, serviceId) -> {
                if (answers(host) && isStray.test(id, serviceId) && stopping.add(id)) {
                    peers.call(host.agent(), Peers.AGENT, "stop " + id)
                            .whenComplete((answer, failure) -> stopping.remove(id));
                }
            });
        }
    }

    @Override
    public void close() {
        watchOnly(List.of());
    }

    private Optional<Pulse> pulse(Host host) {
        return Optional.ofNullable(watches.get(host)).flatMap(Peers.Watch::pulse);
    }

    private AgentStatus status(Host host) {
        return new AgentStatus(pulse(host).map(Pulse::status).orElse(MissingNode.getInstance()));
    }
}
