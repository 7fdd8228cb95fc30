package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Deployment;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.ImmutableChain;
import org.pawl.orchestrator.model.ImmutableDesired;
import org.pawl.orchestrator.model.ImmutableMiddlebox;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.model.State;
import org.pawl.orchestrator.plan.Layout;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Records;

/** Operators' changes to chains. Each is made whole, or throws Rejection. */
public final class Chains {
    private final Records records;
    private final Predicate<Port> isKnown;
    private final Supplier<Peers> peers;

    /** {@code isKnown} says whether a switch has a port. {@code peers} may throw Rejection. */
    public Chains(Records records, Predicate<Port> isKnown, Supplier<Peers> peers) {
        this.records = records;
        this.isKnown = isKnown;
        this.peers = peers;
    }

    public static Chain find(Desired desired, String name) {
        return desired.chain(name).orElseThrow(
                () -> Rejection.missing("there is no chain " + Rejection.quote(name)));
    }

    public Chain create(JsonNode body) {
        Desired changed = records.changeDesired(desired -> {
            ImmutableChain chain = ChainRequest.read(body, desired, Optional.empty());
            Identities.checkUnused(chain.name(), desired);
            return with(desired, admit(asNew(chain, desired), desired, Optional.empty()));
        });
        return find(changed, body.path("name").asText());
    }

    /** With {@code restart}, the chain starts again with no state. */
    public Chain update(String name, JsonNode body, boolean restart) {
        return change(name, (desired, old) -> {
            ImmutableChain chain = ChainRequest.read(body, desired, Optional.of(old));
            return admit(restart ? asNew(chain, desired) : asSuccessor(chain, old), desired,
                    Optional.of(old));
        });
    }

    public void delete(String name) {
        records.changeDesired(desired -> ImmutableDesired.copyOf(desired)
                .withChains(others(desired, find(desired, name))));
    }

    /** Has a new node take over from a middlebox's present one. The body may be missing. */
    public Chain replace(String name, String position, JsonNode body) {
        Field request = Field.body(body);
        request.optional(it -> it.object("threads", "host"));
        Optional<Integer> threads = request.get("threads").optional(Parts::threads);
        Optional<String> host = request.get("host").optional(Field::name);
        return change(name, (desired, old) -> {
            List<Middlebox> boxes = new ArrayList<>(old.middleboxes());
            int at = position.matches("[0-9]{1,9}") ? Integer.parseInt(position) : boxes.size();
            if (at >= boxes.size()) {
                throw Rejection.missing("there is no middlebox at position "
                        + Rejection.quote(position) + ": the chain has 0 to " + (boxes.size() - 1));
            }
            host.map(it -> Capacity.checkNamed("host", it, old.ingress(), desired))
                    .ifPresent(target -> checkTarget(target, old, at));
            Middlebox box = boxes.get(at);
            boxes.set(at, ImmutableMiddlebox.copyOf(box).withGeneration(box.generation() + 1)
                    .withThreads(threads.orElse(box.threads())).withHost(host.orElse(null)));
            return ImmutableChain.copyOf(old).withMiddleboxes(boxes);
        });
    }

    /** Lets the middleboxes whose state is lost start empty. Asking twice accepts one loss. */
    public Chain acceptLoss(String name) {
        return change(name, (desired, old) -> {
            Deployment deployment = records.deployment(old.id());
            if (deployment.state() != State.LOST) {
                throw Rejection.conflict("chain '" + name + "' has lost no state: it is "
                        + deployment.state());
            }
            return ImmutableChain.copyOf(old).withLossesAccepted(deployment.lossesAccepted() + 1);
        });
    }

    private Chain change(String name, BiFunction<Desired, Chain, Chain> change) {
        return find(records.changeDesired(
                desired -> with(desired, change.apply(desired, find(desired, name)))), name);
    }

    // The cheap checks come before those that ask agents.
    private Chain admit(ImmutableChain chain, Desired desired, Optional<Chain> old) {
        checkPorts(chain, new Wiring(desired), old);
        Capacity.checkCount(chain, desired);
        Catalog catalog = new Catalog(peers.get(), desired.hosts(), records.health());
        List<Middlebox> checked = new ArrayList<>();
        for (Middlebox box : chain.middleboxes()) {
            String field = "middleboxes[" + checked.size() + "]";
            Optional.ofNullable(box.host()).ifPresent(
                    host -> Capacity.checkNamed(field + ".host", host, chain.ingress(), desired));
            checked.add(catalog.check(field, box));
        }
        Chain admitted = chain.withMiddleboxes(checked);
        Capacity.checkTypes(admitted, desired, catalog);
        End.checkApart(admitted, others(desired, chain), desired.pairs());
        return admitted;
    }

    // A port that the chain has already may be away for now.
    private void checkPorts(Chain chain, Wiring wiring, Optional<Chain> old) {
        List<Port> own = old.map(Chain::ends).orElse(List.of());
        wiring.checkEnds(chain, isKnown.or(own::contains));
    }

    // The planner would pass over such a host in silence.
    private void checkTarget(Host host, Chain chain, int position) {
        String start = "host is '" + host.name() + "', ";
        for (Member member : records.deployment(chain.id()).ring()) {
            if (member.host().equals(host) && member.position() != position
                    && Layout.mustBeApart(chain, position, member.position())) {
                throw Rejection.conflict(start + "which runs position " + member.position()
                        + ", and the two must be on different hosts");
            }
        }
        Catalog catalog = new Catalog(peers.get(), List.of(host), records.health());
        String type = chain.middleboxes().get(position).type();
        if (!catalog.answers(host)) {
            throw Rejection.conflict(start + "whose agent does not answer");
        }
        if (!catalog.mayRun(host, type)) {
            throw Rejection.conflict(start + "whose agent does not have the type " + type);
        }
    }

    private static ImmutableChain asNew(ImmutableChain chain, Desired desired) {
        return chain.withSlot(Identities.freeSlot(desired)).withId(Identities.newId(chain.name()));
    }

    private static ImmutableChain asSuccessor(ImmutableChain chain, Chain old) {
        checkSame("the number of middleboxes", old.middleboxes().size(),
                chain.middleboxes().size());
        checkSame("failures", old.failures(), chain.failures());
        checkSame("mtu", old.mtu(), chain.mtu());
        return chain.withId(old.id()).withSlot(old.slot()).withLossesAccepted(old.lossesAccepted())
                .withMiddleboxes(IntStream.range(0, old.middleboxes().size())
                        .mapToObj(at -> ImmutableMiddlebox.copyOf(chain.middleboxes().get(at))
                                .withGeneration(old.middleboxes().get(at).generation()))
                        .collect(Collectors.toList()));
    }

    private static void checkSame(String what, int before, int after) {
        if (before != after) {
            throw Rejection.conflict("changing " + what + " from " + before + " to " + after
                    + " cannot keep the chain's state: add ?restart=true to start it again empty");
        }
    }

    private static List<Chain> others(Desired desired, Chain chain) {
        return desired.chains().stream().filter(other -> !other.name().equals(chain.name()))
                .collect(Collectors.toCollection(ArrayList::new));
    }

    private static Desired with(Desired desired, Chain chain) {
        List<Chain> chains = others(desired, chain);
        chains.add(chain);
        chains.sort(Comparator.comparing(Chain::name));
        return Limits.storable(ImmutableDesired.copyOf(desired).withChains(chains));
    }
}
