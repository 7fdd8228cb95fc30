package org.pawl.orchestrator.model;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.immutables.value.Value;

/** All that operators have asked for. It is one record, so that a change is checked as a whole. */
@Value.Immutable
@JsonDeserialize(as = ImmutableDesired.class)
public interface Desired {
    List<Host> hosts();

    List<Trunk> trunks();

    /** By port: the interface that a new chain gets there if it names none. */
    Map<String, Edge> edges();

    List<Chain> chains();

    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    List<Pair> pairs();

    /** The chains, and then the pairs. */
    default List<Service> services() {
        List<Service> all = new ArrayList<>(chains());
        all.addAll(pairs());
        return all;
    }

    default Optional<Host> host(String name) {
        return hosts().stream().filter(host -> host.name().equals(name)).findAny();
    }

    default Optional<Chain> chain(String name) {
        return chains().stream().filter(chain -> chain.name().equals(name)).findAny();
    }

    default Optional<Pair> pair(String name) {
        return pairs().stream().filter(pair -> pair.name().equals(name)).findAny();
    }
}
