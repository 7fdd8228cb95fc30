package org.pawl.onos;

import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.onosproject.store.service.ConsistentMap;
import org.onosproject.store.service.Versioned;
import org.pawl.orchestrator.run.Store;

/** A Store in one of ONOS's consistent maps. */
final class MapStore implements Store {
    private final ConsistentMap<String, String> map;

    MapStore(ConsistentMap<String, String> map) {
        this.map = map;
    }

    @Override
    public Optional<String> get(String key) {
        return Optional.ofNullable(map.get(key)).map(Versioned::value);
    }

    @Override
    public Set<String> keys() {
        return new HashSet<>(map.keySet());
    }

    // By version, so that the store's log does not get the old value as well as the new.
    @Override
    public boolean replace(String key, Optional<String> expected, String value) {
        if (expected.isEmpty()) {
            return map.putIfAbsent(key, value) == null;
        }
        Versioned<String> old = map.get(key);
        return old != null && old.value().equals(expected.get())
                && (old.value().equals(value) || map.replace(key, old.version(), value));
    }

    @Override
    public void put(String key, String value) {
        map.put(key, value);
    }

    @Override
    public void remove(String key) {
        map.remove(key);
    }
}
