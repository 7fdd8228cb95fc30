package org.pawl.orchestrator.run;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Deployment;
import org.pawl.orchestrator.model.Event;
import org.pawl.orchestrator.model.ImmutableChain;
import org.pawl.orchestrator.model.ImmutableDesired;
import org.pawl.orchestrator.model.ImmutableMove;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.model.State;
import org.pawl.orchestrator.plan.Samples;

class OrchestratorTest {
    private final FakeSite site = new FakeSite();
    private final MemoryStore store = new MemoryStore();
    private final Records records = new Records(store);
    private Orchestrator leader = Orchestrator.start(records, site, site);
    private Chain chain;
    private Map<Integer, List<Integer>> stateAtStart;

    @AfterEach
    void stop() {
        leader.close();
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        while (!condition.getAsBoolean()) {
            assertTrue(System.nanoTime() < deadline, "the condition never came true");
            Thread.sleep(2);
        }
    }

    private void wish(UnaryOperator<ImmutableDesired> change) {
        records.changeDesired(old -> change.apply(ImmutableDesired.copyOf(old)));
        leader.wake();
    }

    private Deployment deployment() {
        return records.deployment(chain.id());
    }

    private List<String> hosts() {
        return deployment().ring().stream().map(member -> member.host().name())
                .collect(Collectors.toList());
    }

    private Event awaitEvent(String kind) throws InterruptedException {
        Supplier<Optional<Event>> found =
                () -> records.events().stream().filter(it -> it.kind().equals(kind)).findFirst();
        await(() -> found.get().isPresent());
        return found.get().orElseThrow();
    }

    private Event awaitSettled(String kind) throws InterruptedException {
        Event event = awaitEvent(kind);
        State state = chain.failures() > 0 ? State.PROTECTED : State.UNPROTECTED;
        await(() -> deployment().state() == state);
        return event;
    }

    private void deploy(int length, int failures, int hosts) throws InterruptedException {
        chain = Samples.chain(length, failures);
        wish(old -> old.withHosts(Samples.hosts(hosts)).withChains(chain));
        awaitSettled("deployed");
        stateAtStart = site.state();
        assertEquals(length, stateAtStart.size());
        site.takeHistory();
    }

    private void assertIntact() throws InterruptedException {
        await(() -> site.processes() == chain.ringSize());
        assertEquals(stateAtStart, site.state());
        Set<Port> ports = new HashSet<>(List.of(chain.ingress(), chain.egress()));
        deployment().ring().forEach(member -> ports.add(member.host().port()));
        assertEquals(ports, site.steeredPorts());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2})
    void recoversEachPositionInThePapersOrder(int position) throws InterruptedException {
        deploy(3, 1, 4);
        site.powerOff("h" + position);
        Event event = awaitSettled("recovered");
        assertEquals(List.of("start", "check", "fence", "configure", "steer", "resume"),
                site.takeHistory());
        assertEquals(List.of(ImmutableMove.builder().position(position).from("h" + position)
                .to("h3").build()), event.moves());
        assertIntact();
    }

    @Test
    void recoversTwoAtOnce() throws InterruptedException {
        deploy(3, 2, 5);
        synchronized (site) {
            site.powerOff("h0");
            site.powerOff("h2");
        }
        awaitSettled("recovered");
        assertEquals(Set.of("h1", "h3", "h4"), Set.copyOf(hosts()));
        assertIntact();
    }

    @ParameterizedTest
    @ValueSource(strings = {"start", "check", "fence", "configure", "resume"})
    void startsAgainIfTheNewNodeDies(String step) throws InterruptedException {
        deploy(3, 1, 5);
        site.before(step, asked -> site.powerOff("h3"));
        site.powerOff("h0");
        assertTrue(awaitSettled("recovered").attempts() > 1);
        assertEquals(List.of("h4", "h1", "h2"), hosts());
        assertIntact();
    }

    @ParameterizedTest
    @ValueSource(strings = {"check", "fence", "configure", "resume"})
    void startsAgainIfASourceDies(String step) throws InterruptedException {
        deploy(3, 2, 5);
        site.before(step, asked -> site.powerOff("h1"));
        site.powerOff("h0");
        awaitSettled("recovered");
        await(() -> !hosts().contains("h1") && deployment().state() == State.PROTECTED);
        assertIntact();
    }

    @ParameterizedTest
    @ValueSource(strings = {"start", "check", "fence", "configure", "retire", "resume"})
    void aNewLeaderFinishesWhatTheOldOneBegan(String step) throws InterruptedException {
        deploy(2, 0, 3);
        CountDownLatch reached = new CountDownLatch(1);
        site.before(step, asked -> {
            reached.countDown();
            throw new ThreadDeath();  // The keeper ends here, with no chance to tidy up.
        });
        wish(old -> old.withChains(Samples.changed(chain, 1, box -> box.withGeneration(1))));
        assertTrue(reached.await(60, TimeUnit.SECONDS));
        leader.close();
        assertEquals(List.of("h0", "h1"), hosts());

        leader = Orchestrator.start(records, site, site);
        await(() -> hosts().contains("h2") && deployment().state() == State.UNPROTECTED);
        assertIntact();
    }

    @Test
    void aNewLeaderDisturbsNoHealthyChain() throws InterruptedException {
        deploy(3, 1, 4);
        leader.close();
        site.keepOnly(Set.of());
        leader = Orchestrator.start(records, site, site);
        await(() -> !site.steeredPorts().isEmpty());
        site.powerOff("h1");
        assertEquals(1, awaitSettled("recovered").moves().size());
        assertEquals(1, Collections.frequency(site.takeHistory(), "fence"));
    }

    @Test
    void aPausedNodeIsReplacedAndStoppedWhenItWakes() throws InterruptedException {
        deploy(3, 1, 4);
        site.setPaused("h1", true);
        awaitSettled("recovered");
        assertEquals(4, site.processes());
        site.setPaused("h1", false);
        assertIntact();
        assertEquals(List.of("h0", "h3", "h2"), hosts());
    }

    @Test
    void waitsForASpareAndSaysSo() throws InterruptedException {
        deploy(3, 1, 3);
        site.powerOff("h2");
        assertTrue(awaitEvent("no-spare").message().contains("monitor (position 2)"));
        wish(old -> old.withHosts(Samples.hosts(4)));
        awaitSettled("recovered");
        assertIntact();
    }

    @Test
    void aHostThatCannotStartNodesIsReportedOnceAndTriedAgain() throws InterruptedException {
        deploy(3, 1, 4);
        Consumer<String> refuse = host -> {
            throw new Refusal("driver", "no such device");
        };
        site.before("start", host -> {
            site.before("start", refuse);
            refuse.accept(host);
        });
        site.powerOff("h2");
        assertTrue(awaitEvent("no-spare").message().contains("no such device"));
        awaitSettled("recovered");
        assertEquals(List.of("deployed", "no-spare", "recovered"),
                records.events().stream().map(Event::kind).collect(Collectors.toList()));
        assertIntact();
    }

    @Test
    void losesNothingUnlessTheOperatorAcceptsIt() throws InterruptedException {
        deploy(3, 1, 5);
        synchronized (site) {
            site.powerOff("h1");
            site.powerOff("h2");
        }
        assertEquals(List.of(1), awaitEvent("lost").lost());
        assertFalse(site.takeHistory().contains("configure"));

        wish(old -> old.withChains(ImmutableChain.copyOf(chain).withLossesAccepted(1)));
        assertEquals(List.of(1), awaitSettled("recovered").lost());
        assertNotEquals(stateAtStart.get(1), site.state().get(1));
        assertEquals(stateAtStart.get(0), site.state().get(0));
        assertEquals(stateAtStart.get(2), site.state().get(2));
    }

    @Test
    void aLossEndsByItselfIfANodeComesBack() throws InterruptedException {
        deploy(3, 1, 4);
        synchronized (site) {
            site.setPaused("h1", true);
            site.powerOff("h2");
        }
        awaitEvent("lost");
        site.setPaused("h1", false);
        assertEquals(List.of(), awaitSettled("recovered").lost());
        assertIntact();
    }

    @Test
    void aChangeKeepsTheStateWithNoSpare() throws InterruptedException {
        deploy(3, 1, 3);
        wish(old -> old.withChains(Samples.changed(chain, 0, box -> box.withThreads(4))));
        awaitSettled("replaced");
        assertEquals(4, deployment().ring().get(0).spec().threads());
        assertIntact();
    }

    @Test
    void deletingLeavesNothing() throws InterruptedException {
        deploy(3, 1, 3);
        wish(old -> old.withChains());
        awaitEvent("deleted");
        await(() -> site.processes() == 0);
        assertEquals(Set.of(), site.steeredPorts());
        assertTrue(store.keys().stream().noneMatch(key -> key.contains(chain.id())));
    }
}
