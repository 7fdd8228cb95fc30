package org.pawl.orchestrator.plan;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Deployment;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableDeployment;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.NodeSpec;

class PlannerTest implements Conditions {
    private final Chain chain = Samples.chain(3, 1);
    private final List<Member> ring = Samples.ring(chain, Samples.hosts(3));
    private final Set<Integer> silent = new HashSet<>();
    private final Set<Host> unlinked = new HashSet<>();
    private final Set<Host> agentless = new HashSet<>();

    @Override
    public boolean answers(Member member) {
        return !silent.contains(member.position());
    }

    @Override
    public boolean isLinked(Host host) {
        return !unlinked.contains(host);
    }

    @Override
    public boolean holds(Member member, int middlebox) {
        return Layout.group(chain, middlebox).contains(member.position());
    }

    @Override
    public boolean canRun(Host host, NodeSpec spec) {
        return !agentless.contains(host);
    }

    @Override
    public int load(Host host) {
        return 0;
    }

    private Decision decide(Chain wanted, int hosts) {
        Deployment deployment = ImmutableDeployment.builder().ring(ring).build();
        return Planner.decide(wanted, deployment, Samples.hosts(hosts), this);
    }

    private void powerOff(int position) {
        silent.add(position);
        agentless.add(Samples.host(position));
    }

    @Test
    void aHealthyChainIsLeftAlone() {
        Decision decision = decide(chain, 5);
        assertEquals(ring, List.copyOf(decision.kept().values()));
        assertEquals(List.of(), decision.donors());
    }

    @Test
    void aFailedNodeMovesToASpareOrElseRestartsOnItsHost() {
        silent.add(1);
        assertEquals(Map.of(1, Samples.host(3)), decide(chain, 4).spawned());
        assertEquals(Map.of(1, Samples.host(1)), decide(chain, 3).spawned());
    }

    @Test
    void withNoSpareNothingIsLostButNothingCanBeDone() {
        powerOff(2);
        assertEquals(List.of(2), decide(chain, 3).homeless());
        assertEquals(List.of(), decide(chain, 3).lost());
    }

    @Test
    void twoFailuresLoseOnlyTheGroupThatTheyShare() {
        powerOff(1);
        powerOff(2);
        assertEquals(List.of(1), decide(chain, 3).lost());
        assertEquals(List.of(1), decide(chain, 5).lost());
    }

    @Test
    void aNodeWithNoLinkIsAskedForItsStateOnlyIfNoOtherHasIt() {
        unlinked.add(Samples.host(1));
        assertEquals(List.of(), decide(chain, 5).donors());
        powerOff(2);
        assertEquals(List.of(ring.get(1)), decide(chain, 5).donors());
        assertEquals(List.of(), decide(chain, 5).lost());
    }

    @Test
    void newSettingsStayOnTheirHostAndAReplacementMoves() {
        Decision retuned = decide(Samples.changed(chain, 0, box -> box.withThreads(2)), 5);
        assertEquals(Map.of(0, Samples.host(0)), retuned.spawned());
        assertEquals(List.of(ring.get(0)), retuned.donors());
        Chain replaced = Samples.changed(chain, 0, box -> box.withGeneration(1));
        assertEquals(Map.of(0, Samples.host(3)), decide(replaced, 5).spawned());
        Chain pinned = Samples.changed(replaced, 0, box -> box.withHost("h4"));
        assertEquals(Map.of(0, Samples.host(4)), decide(pinned, 5).spawned());
    }

    @Test
    void aChangeThatCannotBeMadeDoesNotHoldUpARecovery() {
        powerOff(2);
        agentless.add(Samples.host(0));
        Decision decision = decide(Samples.changed(chain, 0, box -> box.withThreads(2)), 4);
        assertEquals(Map.of(2, Samples.host(3)), decision.spawned());
        assertEquals(List.of(0), decision.outdated());
    }
}
