package org.pawl.orchestrator.plan;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.Service;

/** Gives each position of a ring a host, with no two members of a group on one. */
public final class Placement {
    // A position clashes with at most seven others, so one of its first eight choices is free.
    private static final int ENOUGH_CHOICES = 8;

    private final Chain chain;
    private final List<List<Host>> choices;
    private final List<Host> chosen = new ArrayList<>();

    private Placement(Chain chain, List<List<Host>> choices) {
        this.chain = chain;
        this.choices = choices;
    }

    /** The registered hosts that declared links join to the service's ports. */
    public static List<Host> hostsFor(Service service, Desired desired) {
        Topology declared = new Topology(desired.trunks(), port -> true);
        return desired.hosts().stream()
                .filter(host -> declared.joins(host.port(), service.ingress()))
                .collect(Collectors.toList());
    }

    /**
     * Takes each position's choices, best first, and returns a host for each position. A host takes
     * two positions only if there is no other way.
     */
    public static Optional<List<Host>> find(Chain chain, List<List<Host>> choices) {
        if (choices.stream().anyMatch(List::isEmpty)) {
            return Optional.empty();
        }
        Placement search = new Placement(chain, choices);
        return search.extend(false) || search.extend(true)
                ? Optional.of(search.chosen) : Optional.empty();
    }

    private boolean extend(boolean mayShare) {
        if (chosen.size() == choices.size()) {
            return true;
        }
        List<Host> options = choices.get(chosen.size());
        for (Host host : options.subList(0, Math.min(options.size(), ENOUGH_CHOICES))) {
            if (fits(host, mayShare)) {
                chosen.add(host);
                if (extend(mayShare)) {
                    return true;
                }
                chosen.remove(chosen.size() - 1);
            }
        }
        return false;
    }

    // Positions with one choice are as good as placed already.
    private boolean fits(Host host, boolean mayShare) {
        int position = chosen.size();
        for (int other = 0; other < choices.size(); other++) {
            List<Host> options = other < position ? List.of(chosen.get(other)) : choices.get(other);
            boolean isThere = other != position && options.equals(List.of(host));
            boolean bothFixed = choices.get(other).size() == 1 && choices.get(position).size() == 1;
            if (isThere
                    && (!mayShare && !bothFixed || Layout.mustBeApart(chain, position, other))) {
                return false;
            }
        }
        return true;
    }
}
