package org.pawl.orchestrator.run;

import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.plan.Topology;

/**
 * Keeps one service running, on a thread of its own. Each pass looks at how things stand and acts
 * on that alone, so a new leader finishes whatever the last one began.
 */
abstract class Keeper implements AutoCloseable {
    protected final String id;
    protected final Records records;
    protected final Agents agents;
    protected final Fabric fabric;
    private final Loop loop;

    /** {@code kind} names the thread. */
    Keeper(String kind, String id, Supplier<Desired> wishes, Records records, Agents agents,
            Fabric fabric) {
        this.id = id;
        this.records = records;
        this.agents = agents;
        this.fabric = fabric;
        this.loop = new Loop("pawl-" + kind + "-" + id, () -> pass(wishes.get()));
    }

    final void start() {
        loop.start();
    }

    /** Any thread may call. */
    final void wake() {
        loop.wake();
    }

    /** Leaves the nodes running. */
    @Override
    public void close() {
        loop.close();
    }

    /** The service may be gone from {@code desired} already. */
    protected abstract void pass(Desired desired);

    protected final Topology liveTopology(Desired desired) {
        return new Topology(desired.trunks(), port -> !fabric.isDown(port));
    }

    /** Whether each host's agent has answered or missed its first heartbeat. */
    protected final boolean knowsHosts(Desired desired) {
        return desired.hosts().stream().allMatch(agents::isKnown);
    }

    /** Stops the service's other nodes. */
    protected final void stopAllBut(Stream<String> nodeIds) {
        Set<String> kept = nodeIds.collect(Collectors.toSet());
        agents.stop((nodeId, serviceId) -> serviceId.equals(id) && !kept.contains(nodeId));
    }
}
