package org.pawl.orchestrator.admission;

import java.security.SecureRandom;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Service;

/** Names, ids and slots, of which chains and pairs have one supply. */
final class Identities {
    private static final SecureRandom RANDOM = new SecureRandom();

    private Identities() {
    }

    static void checkUnused(String name, Desired desired) {
        for (Service service : desired.services()) {
            if (service.name().equals(name)) {
                throw Rejection.conflict("duplicate name: " + service.label() + " already exists");
            }
        }
    }

    static String newId(String name) {
        return name.replaceAll("[_.]", "-") + String.format("-%08x", RANDOM.nextInt());
    }

    // The lowest free slot is often that of a deleted service, whose nodes may still be running.
    static int freeSlot(Desired desired) {
        List<Integer> free =
                IntStream.range(0, Service.MAX_SLOTS).boxed().collect(Collectors.toList());
        free.removeAll(desired.services().stream().map(Service::slot).collect(Collectors.toSet()));
        if (free.isEmpty()) {
            throw Rejection.conflict(
                    "there are " + Service.MAX_SLOTS + " chains and pairs, which is the limit");
        }
        return free.get(RANDOM.nextInt(free.size()));
    }
}
