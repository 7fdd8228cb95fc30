package org.pawl.orchestrator.model;

import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.immutables.value.Value;

/** What runs for a chain. Only the leader writes it, and a new leader goes on from it. */
@Value.Immutable
@JsonDeserialize(as = ImmutableDeployment.class)
public interface Deployment {
    /** The ring that last resumed, by position. Empty before the first start. */
    List<Member> ring();

    /** Nodes started since, oldest first. Some may hold state. */
    List<Member> candidates();

    @Value.Default
    default long epoch() {
        return 0;
    }

    /** Whether a recovery has begun and not finished, so that nodes may be fenced. */
    @Value.Default
    default boolean interrupted() {
        return false;
    }

    /** The chain's {@code lossesAccepted} at the last resume. */
    @Value.Default
    default int lossesAccepted() {
        return 0;
    }

    @Value.Default
    default State state() {
        return State.DEPLOYING;
    }

    /** For an operator: why it is not protected. Otherwise empty. */
    @Value.Default
    default String reason() {
        return "";
    }

    /** Positions whose nodes do not answer, or whose links are down. */
    List<Integer> failed();

    /** Positions whose middleboxes' state is on no live node. */
    List<Integer> lost();

    /** The candidates, newest first, and then the ring. */
    default List<Member> members() {
        List<Member> all = new ArrayList<>(candidates());
        Collections.reverse(all);
        all.addAll(ring());
        return all;
    }
}
