package org.pawl.orchestrator.run;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.HostHealth;
import org.pawl.orchestrator.model.ImmutableDesired;
import org.pawl.orchestrator.model.ImmutableHostHealth;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.Service;

/** The leader's work. Make one on winning the election, and close it on losing. */
public final class Orchestrator implements AutoCloseable {
    private final Records records;
    private final Peers peers;
    private final Fabric fabric;
    private final Agents agents;
    private final Loop loop = new Loop("pawl-orchestrator", this::pass);
    private final Map<String, Keeper> keepers = new ConcurrentHashMap<>();

    // Keepers read this copy, so that a slow store does not hold up their looking.
    private volatile Desired desired = ImmutableDesired.builder().build();
    private Set<String> sweptFor;
    private List<HostHealth> health;

    private Orchestrator(Records records, Peers peers, Fabric fabric) {
        this.records = records;
        this.peers = peers;
        this.fabric = fabric;
        this.agents = new Agents(peers, this::wake);
    }

    public static Orchestrator start(Records records, Peers peers, Fabric fabric) {
        Orchestrator orchestrator = new Orchestrator(records, peers, fabric);
        orchestrator.loop.start();
        return orchestrator;
    }

    /** Call it, from any thread, when Records.DESIRED, a switch or a port has changed. */
    public void wake() {
        keepers.values().forEach(Keeper::wake);
        loop.wake();
    }

    /** Leaves every chain and pair running. */
    @Override
    public void close() {
        loop.close();
        keepers.values().forEach(Keeper::close);
        agents.close();
    }

    private void pass() {
        Desired before = desired;
        Desired now = records.desired();
        agents.watchOnly(now.hosts());
        desired = now;

        Set<String> ids = now.services().stream().map(Service::id).collect(Collectors.toSet());
        for (String id : Set.copyOf(keepers.keySet())) {
            if (!ids.contains(id)) {
                keepers.remove(id).close();
            }
        }
        // A new service may have a deleted one's slot, and so the same rules.
        if (!ids.equals(sweptFor)) {
            fabric.keepOnly(ids);
            records.keepDeployments(ids);
            sweptFor = ids;
        }
        now.services().stream().filter(it -> !keepers.containsKey(it.id()))
                .forEach(this::startKeeper);
        if (!now.equals(before)) {
            keepers.values().forEach(Keeper::wake);
        }
        agents.stop((nodeId, serviceId) -> !ids.contains(serviceId));
        for (Service old : before.services()) {
            if (!ids.contains(old.id())) {
                records.add(Reports.event(old.name()).kind("deleted")
                        .message("its rules are removed, and its nodes are being stopped").build());
            }
        }
        publishHealth(now.hosts());
    }

    private void startKeeper(Service service) {
        Keeper keeper = service instanceof Pair
                ? new PairKeeper((Pair) service, () -> desired, records, peers, agents, fabric)
                : new ChainKeeper(service.id(), () -> desired, records, peers, agents, fabric);
        keepers.put(service.id(), keeper);
        keeper.start();
    }

    private void publishHealth(List<Host> hosts) {
        List<HostHealth> now = hosts.stream()
                .map(host -> ImmutableHostHealth.builder()
                        .name(host.name())
                        .agentAnswers(agents.answers(host))
                        .linkUp(!fabric.isDown(host.port()))
                        .types(agents.types(host))
                        .build())
                .collect(Collectors.toList());
        if (!now.equals(health)) {
            records.save(now);
            health = now;
        }
    }
}
