package org.pawl.orchestrator.run;

import java.util.Optional;
import java.util.Set;

/** Text by key, replicated and durable. Any thread may call. */
public interface Store {
    Optional<String> get(String key);

    Set<String> keys();

    /** Changes the value if it is still {@code expected}, and returns whether it did. */
    boolean replace(String key, Optional<String> expected, String value);

    void put(String key, String value);

    void remove(String key);
}
