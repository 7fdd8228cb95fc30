package org.pawl.orchestrator.plan;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Deployment;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.NodeSpec;

/** Decides which nodes a chain keeps, and where new ones go. */
public final class Planner {
    private final Chain chain;
    private final List<NodeSpec> specs;
    private final Deployment deployment;
    private final List<Host> hosts;
    private final Conditions now;

    private Planner(Chain chain, Deployment deployment, List<Host> hosts, Conditions now) {
        this.chain = chain;
        this.specs = Layout.specs(chain);
        this.deployment = deployment;
        this.hosts = hosts;
        this.now = now;
    }

    /** {@code hosts} are those registered that the switches can join to the chain's ports. */
    public static Decision decide(Chain chain, Deployment deployment, List<Host> hosts,
            Conditions now) {
        return new Planner(chain, deployment, hosts, now).decide();
    }

    private Decision decide() {
        List<Integer> failed = positions(deployment.ring().stream().filter(old -> !works(old)));
        ImmutableDecision.Builder decision = ImmutableDecision.builder().failed(failed);
        if (!failed.isEmpty()) {
            decision.lost(unheld(deployment.members()));
        }

        Map<Integer, Member> kept = choose(this::isCurrent);
        Optional<List<Host>> placed = place(kept);
        if (placed.isEmpty()) {
            // A change that cannot be made must not stand in the way of a recovery.
            choose(member -> true).forEach(kept::putIfAbsent);
            placed = place(kept);
        }
        if (placed.isEmpty()) {
            return decision.homeless(vacant(kept)).build();
        }
        for (int position : vacant(kept)) {
            decision.putSpawned(position, placed.get().get(position));
        }
        return decision.kept(kept)
                .outdated(positions(kept.values().stream().filter(old -> !isCurrent(old))))
                .donors(donors(kept.values()))
                .build();
    }

    private boolean works(Member member) {
        return now.answers(member) && now.isLinked(member.host());
    }

    private boolean isCurrent(Member member) {
        return member.spec().equals(specs.get(member.position())) && hosts.contains(member.host());
    }

    // The ring's own nodes come first, so one that was only slow is not replaced after all.
    private Map<Integer, Member> choose(Predicate<Member> suits) {
        Map<Integer, Member> kept = new TreeMap<>();
        Stream.concat(deployment.ring().stream(), deployment.members().stream())
                .filter(member -> works(member) && suits.test(member))
                .forEachOrdered(member -> {
                    if (kept.values().stream().noneMatch(other -> clash(member, other))) {
                        kept.put(member.position(), member);
                    }
                });
        return kept;
    }

    private boolean clash(Member one, Member other) {
        return one.position() == other.position() || one.host().equals(other.host())
                && Layout.mustBeApart(chain, one.position(), other.position());
    }

    private Optional<List<Host>> place(Map<Integer, Member> kept) {
        return Placement.find(chain, specs.stream()
                .map(spec -> kept.containsKey(spec.position())
                        ? List.of(kept.get(spec.position()).host()) : choices(spec))
                .collect(Collectors.toList()));
    }

    // New settings stay on their host. A node that failed, or is replaced on purpose, moves.
    private List<Host> choices(NodeSpec spec) {
        int position = spec.position();
        String wanted = position < spec.middleboxes()
                ? chain.middleboxes().get(position).host() : null;
        Optional<Member> old = deployment.ring().stream().skip(position).findFirst();
        boolean stays = old.isPresent() && works(old.get())
                && old.get().spec().generation() == spec.generation();
        Predicate<Host> isOld = host -> old.isPresent() && old.get().host().equals(host);
        return hosts.stream()
                .filter(host -> now.isLinked(host) && now.canRun(host, spec))
                .sorted(Comparator.comparing((Host host) -> !(stays && isOld.test(host)))
                        .thenComparing(host -> !host.name().equals(wanted))
                        .thenComparing(isOld::test)
                        .thenComparing(now::load))
                .collect(Collectors.toList());
    }

    // A host whose link is down may be dead and not yet missed, so it is asked only in need.
    private List<Member> donors(Collection<Member> kept) {
        List<Integer> needed = unheld(deployment.members().stream().filter(this::works)
                .collect(Collectors.toList()));
        return deployment.members().stream()
                .filter(member -> !kept.contains(member) && now.answers(member))
                .filter(member -> works(member)
                        || needed.stream().anyMatch(group -> now.holds(member, group)))
                .collect(Collectors.toList());
    }

    private List<Integer> unheld(List<Member> members) {
        return IntStream.range(0, chain.middleboxes().size())
                .filter(group -> members.stream()
                        .noneMatch(member -> now.answers(member) && now.holds(member, group)))
                .boxed()
                .collect(Collectors.toList());
    }

    private List<Integer> vacant(Map<Integer, Member> kept) {
        return IntStream.range(0, specs.size())
                .filter(position -> !kept.containsKey(position))
                .boxed()
                .collect(Collectors.toList());
    }

    private static List<Integer> positions(Stream<Member> members) {
        return members.map(Member::position).collect(Collectors.toList());
    }
}
