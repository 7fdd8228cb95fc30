package org.pawl.orchestrator.plan;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Host;

class PlacementTest {
    private static Optional<List<Host>> place(Chain chain, int hosts) {
        return Placement.find(chain, Collections.nCopies(chain.ringSize(), Samples.hosts(hosts)));
    }

    @Test
    void noGroupEverHasTwoMembersOnOneHost() {
        for (int length = 1; length <= 8; length++) {
            for (int failures = 0; failures <= 4; failures++) {
                Chain chain = Samples.chain(length, failures);
                assertEquals(chain.ringSize(), Set.copyOf(place(chain, 8).orElseThrow()).size());
                assertTrue(place(chain, failures).isEmpty());
                for (int hosts = 1; hosts < 8; hosts++) {
                    place(chain, hosts).ifPresent(placed -> checkGroups(chain, placed));
                }
            }
        }
    }

    private static void checkGroups(Chain chain, List<Host> placed) {
        for (int group = 0; group < chain.middleboxes().size(); group++) {
            assertEquals(chain.failures() + 1,
                    Layout.group(chain, group).stream().map(placed::get).distinct().count());
        }
    }

    @Test
    void aLongChainSharesHostsOnlyWhereItsGroupsAllow() {
        assertTrue(place(Samples.chain(4, 1), 2).isPresent());
        assertTrue(place(Samples.chain(5, 1), 2).isEmpty());
        assertTrue(place(Samples.chain(5, 1), 3).isPresent());
        assertTrue(place(Samples.chain(5, 2), 4).isEmpty());
    }

    @Test
    void anEarlyPositionLeavesALaterOneItsOnlyHost() {
        List<Host> hosts = Samples.hosts(2);
        assertEquals(List.of(hosts.get(1), hosts.get(0)),
                Placement.find(Samples.chain(2, 1), List.of(hosts, hosts.subList(0, 1))).get());
    }
}
