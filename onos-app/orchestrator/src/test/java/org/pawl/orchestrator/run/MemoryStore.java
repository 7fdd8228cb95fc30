package org.pawl.orchestrator.run;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A Store for tests. */
public final class MemoryStore implements Store {
    private final Map<String, String> values = new ConcurrentHashMap<>();

    public Map<String, String> contents() {
        return Map.copyOf(values);
    }

    @Override
    public Optional<String> get(String key) {
        return Optional.ofNullable(values.get(key));
    }

    @Override
    public Set<String> keys() {
        return Set.copyOf(values.keySet());
    }

    @Override
    public boolean replace(String key, Optional<String> expected, String value) {
        return expected.isPresent() ? values.replace(key, expected.get(), value)
                : values.putIfAbsent(key, value) == null;
    }

    @Override
    public void put(String key, String value) {
        values.put(key, value);
    }

    @Override
    public void remove(String key) {
        values.remove(key);
    }
}
