package org.pawl.onos;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.onosproject.core.DefaultApplicationId;
import org.onosproject.net.DeviceId;
import org.onosproject.net.flow.FlowRule;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.ImmutableRule;
import org.pawl.orchestrator.plan.Rule;

class FlowFabricTest {
    private final Switches switches = new Switches();
    private final Ports ports = new Ports(switches.devices, System::nanoTime);
    private FlowFabric fabric = fabric(Duration.ofHours(1));

    @Test
    void sendsStagesInOrderAndRemovesOutdatedRulesLast() {
        assertTrue(steer("c", rule("a/1", 9), rule("b/2", 9), rule("a/3", 9)));
        assertEquals(List.of("add a/1", "add b/2", "add a/3"), switches.drain());

        assertTrue(steer("c", rule("a/4", 9), rule("b/2", 9), rule("a/3", 8)));
        assertEquals(List.of("add a/4", "add a/3", "remove a/1"), switches.drain());
        assertTrue(switches.table.values().stream().allMatch(FlowRule::isPermanent));
    }

    @Test
    void leavesAMatchThatAnotherChainHasTaken() {
        steer("old", rule("a/1", 9));
        steer("new", rule("a/1", 8));
        fabric.keepOnly(Set.of("new"));
        assertEquals(List.of("add a/1", "add a/1"), switches.drain());

        fabric.keepOnly(Set.of());
        assertEquals(Map.of(), switches.table);
    }

    @Test
    void aSwitchGetsEverythingWhenItIsBack() {
        steer("c", rule("a/1", 9), rule("b/2", 9));
        switches.drain();
        switches.connected.remove("a");
        fabric.noteConnection(DeviceId.deviceId("a"));
        assertFalse(steer("c", rule("a/1", 9), rule("b/2", 9)));

        switches.connected.add("a");
        fabric.noteConnection(DeviceId.deviceId("a"));
        assertTrue(steer("c", rule("a/1", 9), rule("b/2", 9)));
        assertEquals(List.of("add a/1"), switches.drain());
    }

    @Test
    void aSilentSwitchDoesNotKeepRulesFromTheOthers() {
        fabric = fabric(Duration.ZERO);
        switches.silent.add("a");
        assertFalse(steer("c", rule("a/1", 9), rule("b/2", 9)));
        assertEquals(List.of("add a/1", "add b/2"), switches.drain());

        switches.silent.clear();
        assertTrue(steer("c", rule("a/1", 9), rule("b/2", 9)));
        assertEquals(List.of("add a/1"), switches.drain());
    }

    @Test
    void aChainThatWaitsHoldsUpNoOther() throws InterruptedException {
        switches.silent.add("a");
        Thread waiting = startWaiting(() -> steer("c", rule("a/1", 9), rule("b/2", 9)));
        assertTrue(steer("d", rule("b/3", 9)));
        assertEquals(List.of("add a/1", "add b/3"), switches.drain());

        switches.connected.remove("a");
        fabric.noteConnection(DeviceId.deviceId("a"));
        waiting.join();
        assertEquals(List.of("add b/2"), switches.drain());
    }

    @Test
    void aNewLeaderRemovesStraysOnlyOnceEveryChainHasSteered() {
        steer("c", rule("a/1", 9), rule("a/2", 9));
        steer("d", rule("a/3", 9));
        fabric = fabric(Duration.ofHours(1));
        fabric.audit();
        fabric.keepOnly(Set.of("c", "d"));
        steer("c", rule("a/1", 9));
        fabric.audit();
        assertEquals(3, switches.table.size());

        switches.drain();
        steer("d", rule("a/3", 9));
        fabric.audit();
        assertEquals(List.of("add a/3", "remove a/2"), switches.drain());
    }

    @Test
    void aRuleThatOnosLostIsSentAgain() {
        fabric = fabric(Duration.ZERO);
        fabric.keepOnly(Set.of("c"));
        steer("c", rule("a/1", 9));
        assertFalse(fabric.audit());

        switches.table.clear();
        assertTrue(fabric.audit());
        steer("c", rule("a/1", 9));
        assertEquals(1, switches.table.size());
    }

    @Test
    void anAuditLeavesOutdatedRulesUntilTheNewOnesAreIn() throws InterruptedException {
        fabric.keepOnly(Set.of("c"));
        steer("c", rule("b/1", 9));
        switches.silent.add("a");
        Thread waiting = startWaiting(() -> steer("c", rule("a/2", 9)));
        fabric.audit();
        assertEquals(List.of("add b/1", "add a/2"), switches.drain());

        waiting.interrupt();
        waiting.join();
    }

    private static Thread startWaiting(Runnable work) {
        Thread thread = new Thread(work);
        thread.start();
        while (thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING) {
            Thread.onSpinWait();
        }
        return thread;
    }

    private FlowFabric fabric(Duration patience) {
        return new FlowFabric(switches, ports, new DefaultApplicationId(1, "test"), patience);
    }

    // Each rule is a stage.
    private boolean steer(String chainId, Rule... rules) {
        return fabric.steer(chainId, Stream.of(rules).map(Set::of).collect(Collectors.toList()));
    }

    private static Rule rule(String in, long out) {
        return ImmutableRule.builder().in(Port.parse(in)).out(out).priority(1).build();
    }
}
